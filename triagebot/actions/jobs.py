"""The jobs of the workflows. Only `run` and `sweep-shard` run repros, and neither of them posts."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from triagebot.actions.plan import plan
from triagebot.config import Options
from triagebot.errors import TriagebotError, UsageError
from triagebot.finding import load_finding
from triagebot.github import actions
from triagebot.github.issues import fetch, home_repository
from triagebot.github.tracker import Tracker
from triagebot.model import MAX_RESULT_BYTES, fingerprint, read_text, replace, save_json
from triagebot.pipeline.doctor import doctor
from triagebot.pipeline.duplicates import with_duplicates
from triagebot.pipeline.publish import publish
from triagebot.pipeline.reports import report_of
from triagebot.pipeline.triage import triage
from triagebot.report import comment
from triagebot.report.markdown import escape
from triagebot.repro import dump_repro
from triagebot.sweep import digest
from triagebot.sweep.ledger import load_ledger
from triagebot.sweep.rounds import Result, rounds
from triagebot.sweep.run import settle
from triagebot.sweep.survey import Survey, shards, survey

CACHE_SHARE = 0.5  # of the free disk; a hosted runner's 14 GB must also hold a download, scratch and a clone


@dataclasses.dataclass(frozen=True)
class Inputs:
    """Those of action.yml."""

    issue: str = ""
    good: str = ""
    bad: str = ""
    shard: int = 0
    seal: str = ""
    post: bool = False


def run_job(name: str, inputs: Inputs, options: Options) -> None:
    jobs = {
        "doctor": _doctor,
        "plan": _plan,
        "run": _run,
        "publish": _publish,
        "find-ledger": _find_ledger,
        "sweep-plan": _sweep_plan,
        "sweep-shard": _sweep_shard,
        "sweep-digest": _sweep_digest,
    }
    if name not in jobs:
        raise UsageError(f"there is no job {name!r}; the jobs are {', '.join(jobs)}")
    # Anyone can open an issue, so only a maintainer's `/triagebot build` may spend hours on building.
    profile = replace(options.profile, history=replace(options.profile.history, from_source=False))
    jobs[name](inputs, dataclasses.replace(options, profile=profile, answer_on_interrupt=False))


def _doctor(inputs: Inputs, options: Options) -> None:
    actions.report("# triagebot doctor\n")
    broken = []
    for check in doctor(options):  # written one by one, so that a timeout loses only the rest
        actions.report(f"- **{escape(check.name)}: {check.health}.** {escape(check.text)}")
        if check.health == "broken":
            broken.append(check.name)
    if broken:
        raise TriagebotError(f"these checks failed: {', '.join(broken)}; the step summary says what to do")


def _plan(inputs: Inputs, options: Options) -> None:
    trigger = actions.trigger()
    run = plan(trigger, _tracker(options), options.profile) if trigger else "the event asks for none"
    if isinstance(run, str):
        return actions.report(escape(f"No run: {run}."))
    outputs = dataclasses.asdict(run)
    (actions.workspace() / "plan.json").write_text(json.dumps(outputs))
    return actions.report(
        escape(f"Issue {run.issue} will run on {run.runner}."), outputs | {"build": json.dumps(run.build)}
    )


def _run(inputs: Inputs, options: Options) -> None:
    report = report_of(fetch(inputs.issue, options.profile, options.pypi_only))
    finding = triage(report, _fit_disk(options), good=inputs.good or None, bad=inputs.bad or None)
    finding = with_duplicates(finding, report.issue, options) if report.issue else finding
    (actions.workspace() / "finding.json").write_text(finding.to_json(), encoding="utf-8")
    if finding.repro:
        (actions.workspace() / "repro.py").write_text(dump_repro(finding.repro), encoding="utf-8")
    suspects = finding.introduced.suspects if finding.introduced else ()
    outputs = {
        "outcome": finding.outcome,
        "regression": json.dumps(finding.regression),
        "first-bad": finding.introduced and finding.introduced.after,
        "first-fixed": finding.fixed and finding.fixed.after,
        "culprit": next((suspect.pr for suspect in suspects if suspect.confirmed), None),
    }
    actions.report(comment.render(finding), outputs)


def _publish(inputs: Inputs, options: Options) -> None:
    if not inputs.issue:
        raise UsageError("the publish job needs the input 'issue'; pass it the plan's")
    actions.report(escape(publish(load_finding(actions.workspace() / "finding.json"), inputs.issue, options)))


def _find_ledger(inputs: Inputs, options: Options) -> None:
    actions.report("", {"ledger-run": actions.last_sweep(_tracker(options))})


def _sweep_plan(inputs: Inputs, options: Options) -> None:
    folder, profile = actions.workspace(), options.profile
    # Shards cannot know when the cap on posts is reached, so they get no more new issues than it allows.
    found = survey(
        _tracker(options), load_ledger(folder / "ledger.json"), profile, profile.github.sweep_posts
    )
    save_json(found, folder / "survey.json")
    matrix = [{"shard": n, "runner": shard.runner} for n, shard in enumerate(shards(found, profile))]
    seal = fingerprint((folder / "survey.json").read_text(encoding="utf-8"))
    actions.report("", {"shards": json.dumps(matrix), "seal": seal})


def _sweep_shard(inputs: Inputs, options: Options) -> None:
    found = _sealed_survey(inputs)
    work = shards(found, options.profile)[inputs.shard].work
    with contextlib.closing(rounds(work, found.entries, _fit_disk(options))) as results:
        for name, result in results:
            save_json(result, _result_path(name))  # one by one, so that a timeout loses only the rest


def _sweep_digest(inputs: Inputs, options: Options) -> None:
    found, tracker, ledger = _sealed_survey(inputs), _tracker(options), actions.workspace() / "ledger.json"
    outcome = settle(
        found, _results(found), tracker if inputs.post else None, options.profile, ledger, tracker
    )
    actions.report(digest.render(outcome), {"posts": outcome.posts})
    if outcome.exit_code:
        raise TriagebotError("nothing in this sweep could be run; the step summary has the reasons")


def _sealed_survey(inputs: Inputs) -> Survey:
    """A job that runs repros can replace an artifact, but not another job's output."""
    text = (actions.workspace() / "survey.json").read_text(encoding="utf-8")
    if fingerprint(text) != inputs.seal:
        raise TriagebotError("survey.json is not the one that the plan job sealed; run the sweep again")
    return Survey.model_validate_json(text)


def _results(found: Survey) -> Iterator[tuple[str, Result]]:
    """Known repros first, so that the cap on posts never holds back a fix for a new report."""
    for name in sorted(found.work, key=lambda name: found.entries[name].is_new):
        try:
            result = Result.model_validate_json(read_text(_result_path(name), MAX_RESULT_BYTES))
        except (UsageError, ValueError):
            result = Result(news="failed", text="Its shard left no result that can be read.")
        yield name, result


def _result_path(name: str) -> Path:
    return actions.workspace() / "results" / f"{fingerprint(name)}.json"


def _tracker(options: Options) -> Tracker:
    return Tracker(home_repository(options.profile), options.pypi_only)


def _fit_disk(options: Options) -> Options:
    limits, room = options.profile.limits, shutil.disk_usage(actions.workspace()).free / 1e9 * CACHE_SHARE
    profile = replace(options.profile, limits=replace(limits, cache_gb=min(limits.cache_gb, room)))
    return dataclasses.replace(options, profile=profile)
