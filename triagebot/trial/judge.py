"""A run's verdict: bad only if it shows the symptom, good only if it ran through without it."""

from __future__ import annotations

from dataclasses import dataclass

from triagebot.config import Judging
from triagebot.repro import Symptom, Verdict
from triagebot.trial import failures, values
from triagebot.trial.observation import Failure, Observation
from triagebot.trial.script import closing_statements, literals

SKIP_EXIT = "exit with 125"  # as in `git bisect run`


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    detail: str = ""
    lacking: bool = False  # the build does not have what the script uses
    final: bool = False  # other versions of the other packages would not let it be judged


@dataclass(frozen=True)
class Reference:
    """The same script on the same build, without the compiler or the device."""

    lines: list[str]
    failing: frozenset[tuple[str, ...]]  # the statements that raise there too


def printed(run: Observation, judging: Judging, errors: bool = True) -> list[str]:
    """What a run printed; without `errors`, the lines that only retell an error are left out."""
    told = [(f.chain[0].type, *filter(None, f.chain[0].message.splitlines())) for f in run.caught]
    retold = () if errors else [text.strip()[:40] for texts in told for text in texts if len(text) > 8]
    kept = [line for line in run.stdout.splitlines() if not any(text in line for text in retold)]
    return values.lines("\n".join(kept), judging)


def reference_from(first: Observation, second: Observation, judging: Judging) -> Reference | None:
    """What two reference runs agree on, if they ran through."""
    if any(run.signal or run.limit for run in (first, second)):
        return None
    lines = values.steady(*(printed(run, judging, errors=False) for run in (first, second)))
    return Reference(lines, frozenset(f.entry for f in first.failures if f.root.type != "SystemExit"))


def _same_statement(a: tuple[str, ...], b: tuple[str, ...]) -> bool:
    return a[: len(b)] == b[: len(a)]


def is_control(failure: Failure, reference: Reference | None) -> bool:
    """Whether the reference run fails at the same statement."""
    return reference is not None and any(_same_statement(failure.entry, s) for s in reference.failing)


def differs(run: Observation, reference: Reference, judging: Judging, exact: bool = False) -> bool:
    """Whether a run prints other values than its reference, or lets pass what the reference refuses."""
    lets_pass = any(not any(_same_statement(f.entry, s) for f in run.failures) for s in reference.failing)
    return lets_pass or not values.same(printed(run, judging, errors=False), reference.lines, exact)


def complains(run: Observation, complaint: str, script: str) -> bool:
    """Whether the script printed its complaint, and not just "No " and the same words."""
    output = run.output
    for text in literals(script):
        if complaint in text and not text.strip().startswith(complaint):
            output = output.replace(text, "")
    return complaint in output


def obstacle(run: Observation) -> Judgement | None:
    """What stopped a run before it could say anything."""
    if run.limit == "time":
        return Judgement("other", f"did not finish in {run.seconds:.0f} s", final=True)
    if run.limit:
        return Judgement("other", f"hit the limit on {run.limit}", final=True)
    return Judgement("other", f"killed by {run.signal}") if run.signal else None


def different(failure: Failure, judging: Judging) -> Judgement:
    error = failures.brief(failure)
    return _lacks(error) if failures.is_lacking(failure, judging) else Judgement("other", error)


def _lacks(error: str) -> Judgement:
    """What fails to import may be another package's."""
    return Judgement("other", error, lacking=True, final=not error.startswith(("Import", "ModuleNotFound")))


@dataclass(frozen=True)
class Judge:
    """Holds runs of one script against one learned symptom."""

    script: str
    symptom: Symptom
    judging: Judging

    def __call__(self, run: Observation, reference: Reference | None = None) -> Judgement:
        hidden = [
            line for line in failures.lacking_lines(run, self.judging) if line not in self.symptom.controls
        ]
        sign = self._fails_as_reported(run)
        if sign and not (hidden and self.symptom.error == "SystemExit"):
            return Judgement("bad", sign)
        if stopped := obstacle(run):
            return stopped
        if hidden and not run.caught and not (run.raised and run.raised.root.type != "SystemExit"):
            return _lacks(hidden[0])
        new = [f for f in run.failures if not (f.caught and "\n".join(f.stack) in self.symptom.controls)]
        for failure in reversed(new):
            if failures.is_lacking(failure, self.judging) or not self._is_acceptable(failure, reference):
                return different(failure, self.judging)
        if printing := self._judge_output(run, reference):
            return printing
        errors = [f for f in new if f.root.type != "SystemExit" and not f.expected]
        return Judgement("good", f"raises {failures.brief(errors[-1])}" if errors else "")

    @property
    def _is_fatal(self) -> bool:
        return self.symptom.kind == "crash" or failures.is_internal(self.symptom.message, self.judging)

    def _fails_as_reported(self, run: Observation) -> str | None:
        """How the run shows a symptom that is a hang, a crash or an error."""
        symptom = self.symptom
        there = failures.at_statement(symptom, run.stack)
        if run.limit:
            hangs = symptom.kind == "hang" and run.limit == "time" and there
            return f"did not finish in {run.seconds:.0f} s" if hangs else None
        if run.signal and self._is_fatal and there:
            return f"killed by {run.signal}"
        seen = (f for f in run.failures if "\n".join(f.stack) not in symptom.controls)
        return next((failures.brief(f) for f in seen if self._is_symptom(f)), None)

    def _is_symptom(self, failure: Failure) -> bool:
        symptom = self.symptom
        there = failures.at_statement(symptom, failure.stack)
        if self._is_fatal and there and failures.is_internal(failure.root.message, self.judging):
            return True
        if not symptom.error or symptom.kind == "crash":
            return False
        if symptom.evidence == "check":
            other_code = failure.root.type == "SystemExit" and failures.brief(failure) == SKIP_EXIT
            return failures.is_check(failure) and there and not other_code
        if failures.is_same(failure, symptom):
            return True
        excused = symptom.wants_error or self._is_fatal or failures.is_lacking(failure, self.judging)
        return not excused and failures.is_reworded(failure, symptom, self.judging)

    def _is_acceptable(self, failure: Failure, reference: Reference | None) -> bool:
        """Whether a good build may fail like this."""
        symptom = self.symptom
        if failure.root.type == "SystemExit":  # reporters use exit codes both ways round
            by_output = symptom.evidence in ("output", "reference") or symptom.complaint is not None
            return by_output and failures.brief(failure) != SKIP_EXIT
        if failure.expected or is_control(failure, reference):
            return True
        if symptom.evidence == "check" and symptom.error and not symptom.caught and failure.caught:
            return True  # the script has the last word
        if failures.is_check(failure) or failures.is_internal(failure.root.message, self.judging):
            return False
        if symptom.statement is None or symptom.evidence == "check":
            closing = bool(failure.stack) and failure.stack[0] in closing_statements(self.script)
            return symptom.wants_error and (closing or failure.caught)
        refusal_is_right = symptom.wants_error or self._is_fatal or symptom.kind == "hang"
        return refusal_is_right and failures.at_statement(symptom, failure.stack)

    def _judge_output(self, run: Observation, reference: Reference | None) -> Judgement | None:
        """The verdict on a symptom that is printed; None if the run is free of it."""
        symptom, output = self.symptom, printed(run, self.judging)
        actual, expected = (values.lines(t or "", self.judging) for t in (symptom.actual, symptom.expected))
        if symptom.evidence == "check" and symptom.complaint and not symptom.error:
            shown = complains(run, symptom.complaint, self.script)
            return Judgement("bad", f"prints {symptom.complaint!r}") if shown else None
        if symptom.evidence == "reference":
            if not reference:
                return Judgement("other", f"the {symptom.reference} reference run failed")
            shown = differs(run, reference, self.judging, symptom.exact)
            return Judgement("bad", f"differs from the {symptom.reference} run") if shown else None
        if symptom.evidence == "change":
            shown = values.same(output, actual)
            return Judgement("bad", "same output") if shown else Judgement("good", "prints other output")
        if symptom.evidence != "output":
            return None
        exact = symptom.exact
        if actual and values.has_lines(output, actual, exact):
            return Judgement("bad", "prints the wrong output")
        if (
            not expected
            or values.quoted_lines(output, expected, exact)
            or (run.failures and symptom.wants_error)
        ):
            return None
        if actual:
            return Judgement("other", "prints neither the wrong output nor the expected one")
        return Judgement("bad", "does not print the expected output")
