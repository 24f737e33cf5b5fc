"""From what a report says and what its build does, to a symptom that other builds can be held against."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from triagebot.config import Judging
from triagebot.model import replace
from triagebot.repro import Repro, Symptom
from triagebot.trial import failures, judge, values
from triagebot.trial.judge import Judgement, Reference
from triagebot.trial.observation import Failure, Observation
from triagebot.trial.pytorch import reference_kind
from triagebot.trial.script import checks_itself

KEPT_FRAMES = 8
KEPT_OUTPUT = 8000  # characters of output that a symptom may hold


def needs_contrast(symptom: Symptom) -> bool:
    """Whether the symptom means nothing until a build without it is seen."""
    return symptom.evidence in ("change", "timing") or (symptom.evidence == "output" and not symptom.actual)


@dataclass(frozen=True)
class Lesson:
    """One run on a build that should be bad, and the further runs that may be asked for."""

    repro: Repro
    judging: Judging
    run: Observation
    rerun: Callable[[], Observation]
    reference: Callable[[], Reference | None]
    vouched: bool = False  # the user called this build bad

    def learn(self) -> Symptom | Judgement:
        """The symptom that the run shows, by the strongest evidence; otherwise the build's verdict."""
        told = self.repro.symptom
        if told and told.evidence:
            judgement = self.verdict(told)
            return told if judgement.verdict == "bad" else judgement
        found = self._fatal(told) or judge.obstacle(self.run)
        found = found or (self._as_told(told) if told else self._undeclared())
        if isinstance(found, Judgement):
            return found
        statements = ("\n".join(failure.stack) for failure in self.run.caught)
        controls = [*statements, *failures.lacking_lines(self.run, self.judging)]
        return replace(found, controls=tuple(dict.fromkeys(c for c in controls if c != found.statement)))

    def verdict(self, symptom: Symptom) -> Judgement:
        reference = self.reference() if symptom.reference else None
        return judge.Judge(self.repro.script, symptom, self.judging)(self.run, reference)

    def _fatal(self, told: Symptom | None) -> Symptom | None:
        run, kind = self.run, told.kind if told else "crash"
        found = Symptom(kind="crash", evidence="error", statement="\n".join(run.stack), signal=run.signal)
        if run.limit:
            return replace(found, kind="hang") if (kind, run.limit) == ("hang", "time") else None
        vague = kind == "exception" and told and (not _quotes_error(told) or self._internal(told.message))
        if run.signal and (kind == "crash" or vague):
            return found
        if told and kind == "crash" and run.raised and self._internal(run.raised.root.message):
            return replace(found, statement="\n".join(run.raised.stack))
        return None

    def _internal(self, message: str | None) -> bool:
        return failures.is_internal(message, self.judging)

    def _undeclared(self) -> Symptom | Judgement:
        """As `git bisect run` would judge, except that the failure becomes the symptom."""
        failure = self.run.raised
        if failure and failures.brief(failure) == judge.SKIP_EXIT:
            return judge.different(failure, self.judging)
        if failure and failure.root.type == "SystemExit":
            failure = next((f for f in reversed(self.run.caught) if not f.expected), failure)
        if not failure:
            return self._hindered(lacking_only=True) or Judgement("good")
        unrunnable = failure.root.type in ("ModuleNotFoundError", "NameError") and not failure.root.frames
        if unrunnable or (failures.is_lacking(failure, self.judging) and not self.vouched):
            return judge.different(failure, self.judging)
        return _symptom(failure, Symptom(kind="exception"))

    def _as_told(self, told: Symptom) -> Symptom | Judgement:
        errors = [f for f in reversed(self.run.failures) if f.root.type != "SystemExit"]
        reported = [failure for failure in errors if self._is_reported(failure, told)]
        for failure in reported:
            if not (failure.caught and judge.is_control(failure, self.reference())):
                return _symptom(failure, told)
        if hindered := self._hindered(lacking_only=False):
            return hindered
        if told.kind == "slowdown":
            return Symptom(kind="slowdown", evidence="timing")
        if told.kind in ("crash", "hang"):
            return Judgement("good")
        # An error that the reference run raises too is the symptom only if nothing else differs.
        shown = self._printed(replace(told, error=None, message=None) if reported else told)
        if reported and not isinstance(shown, Symptom):
            return _symptom(reported[0], told)
        return shown or self._exit_or_change(told)

    def _is_reported(self, failure: Failure, told: Symptom) -> bool:
        if told.kind not in ("exception", "wrong-result"):
            return False
        if failures.is_check(failure):
            silent = told.kind == "wrong-result" or not _quotes_error(told)
            return (silent and not failure.expected) or failures.is_same(failure, told)
        lacking = failures.is_lacking(failure, self.judging)
        if _quotes_error(told):
            reworded = not lacking and failures.is_reworded(failure, told, self.judging)
            return reworded or failures.is_same(failure, told)
        if told.actual and failures.is_same(failure, replace(told, message=told.actual)):
            return True
        if failure.caught:  # the script's only news is the error that it prints
            only_news = len(self.run.caught) == 1 and not judge.printed(self.run, self.judging, errors=False)
            return not lacking and (only_news or (told.kind == "exception" and not failure.expected))
        return not lacking and told.kind == "exception"

    def _hindered(self, lacking_only: bool) -> Judgement | None:
        """The verdict on a run with an error that the report does not account for."""
        for failure in reversed(self.run.failures):
            lacking = failures.is_lacking(failure, self.judging) and not failure.expected
            escaped = failure is self.run.raised and failure.root.type != "SystemExit"
            if lacking or (escaped and not lacking_only):
                return judge.different(failure, self.judging)
        return None

    def _printed(self, told: Symptom) -> Symptom | Judgement | None:
        """What the output shows, if the report or a reference run gives a way to tell."""
        base = Symptom(kind="wrong-result", wants_error=told.wants_error)
        output = judge.printed(self.run, self.judging)
        actual, expected = (values.lines(text or "", self.judging) for text in (told.actual, told.expected))
        exact = values.needs_exact(actual, expected)
        reference = self.reference()
        new_errors = [f for f in self.run.caught if not (f.expected or judge.is_control(f, reference))]
        if reference and new_errors:
            return judge.different(new_errors[0], self.judging)
        if told.complaint and judge.complains(self.run, told.complaint, self.repro.script):
            return replace(base, evidence="check", complaint=told.complaint)
        if told.complaint or _quotes_error(told):
            return judge.different(new_errors[0], self.judging) if new_errors else Judgement("good")
        wrong = values.quoted_lines(output, actual, exact=False)
        # A reference outranks a quote: it still holds where another build is wrong in another way.
        for strictly in (False, True) if wrong else (False,):
            if reference and judge.differs(self.run, reference, self.judging, strictly):
                return replace(
                    base, evidence="reference", reference=reference_kind(self.repro), exact=strictly
                )
        right = values.quoted_lines(output, expected, exact)
        if wrong and wrong != right:
            return replace(base, evidence="output", actual=_text(wrong), expected=told.expected, exact=exact)
        if right or (reference and output):
            return Judgement("good")
        return replace(base, evidence="output", expected=told.expected) if expected else None

    def _exit_or_change(self, told: Symptom) -> Symptom | Judgement:
        if self.run.raised:
            return self._undeclared()
        if told.kind == "exception" or checks_itself(self.repro.script):
            return Judgement("good")
        output = values.steady(*(judge.printed(run, self.judging) for run in (self.run, self.rerun())))
        if set(output) <= {values.ANYTHING} or _text(output) != "\n".join(output):
            return Judgement("other", "the script checks nothing, and prints nothing that can be compared")
        return Symptom(kind="wrong-result", evidence="change", actual=_text(output))


def _quotes_error(told: Symptom) -> bool:
    return bool(told.error or told.message)


def _text(lines: list[str]) -> str:
    text = "\n".join(lines)
    return text if len(text) <= KEPT_OUTPUT else text[:KEPT_OUTPUT].rpartition("\n")[0]


def _symptom(failure: Failure, told: Symptom) -> Symptom:
    check = failures.is_check(failure)
    error = failure.chain[0] if check else failure.root
    return Symptom(
        kind="wrong-result" if check else "exception",
        evidence="check" if check else "error",
        error=error.type,
        message=failures.gist(error.message) or None,
        frames=error.frames[-KEPT_FRAMES:],
        statement="\n".join(failure.stack),
        caught=failure.caught,
        wants_error=told.wants_error,
    )
