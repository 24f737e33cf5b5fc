"""The commands that work on this machine."""

from __future__ import annotations

import dataclasses
import json as jsonlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from triagebot.cli.options import Json, with_options
from triagebot.errors import UsageError

if TYPE_CHECKING:
    from triagebot.config import Options
    from triagebot.finding import Finding

Issue = Annotated[str, typer.Argument(help="A file, - for standard input, a URL, owner/repo#N or a number.")]
ReproFile = Annotated[Path, typer.Argument(help="A Python script, with or without a header.")]
_GOOD = typer.Option(metavar="VERSION", help="A build without the bug. It is checked.")
_BAD = typer.Option(metavar="VERSION", help="A build with the bug. It is checked.")
_OUTPUT = typer.Option("--output", "-o", metavar="FILE", help="Write the repro here.")


def _finish(finding: Finding, json: bool) -> None:
    from triagebot.cli.answer import show_finding

    typer.echo(finding.to_json()) if json else show_finding(finding)
    raise typer.Exit(finding.exit_code)


@with_options
def extract(
    issue: Issue, options: Options, output: Annotated[Path | None, _OUTPUT] = None, json: Json = False
) -> None:
    """Turn an issue into a repro script. Runs nothing."""
    from triagebot.issue.reader import read
    from triagebot.pipeline.reports import load_report
    from triagebot.report.markdown import line
    from triagebot.repro import dump_repro, save_repro

    reading = read(load_report(issue, options), options.profile)
    repro = next(iter(reading.candidates), None)
    if repro and output:
        save_repro(repro, output)
    if json:
        symptom = reading.symptom and reading.symptom.model_dump(exclude_defaults=True)
        facts = {"version": reading.version, "device": reading.device, "symptom": symptom}
        typer.echo(
            jsonlib.dumps({"script": repro and repro.script, **facts, "reason": reading.reason}, indent=2)
        )
    elif repro and not output:
        typer.echo(dump_repro(repro), nl=False)
    if reading.reason:
        typer.echo(line(f"no-repro: {reading.reason}"), err=True)
        raise typer.Exit(3)


@with_options
def run(
    repro: ReproFile,
    options: Options,
    on: Annotated[
        list[str] | None, typer.Option(metavar="VERSION", help="A build, or `newest`. Repeat it for more.")
    ] = None,
    python: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A Python that has a local build.")
    ] = None,
    json: Json = False,
) -> None:
    """Give the verdict on named builds."""
    from triagebot.pipeline.run import run
    from triagebot.repro import load_repro

    _finish(run(load_repro(repro), options, on or (), python), json)


@with_options
def bisect(
    repro: ReproFile,
    options: Options,
    good: Annotated[str | None, _GOOD] = None,
    bad: Annotated[str | None, _BAD] = None,
    json: Json = False,
) -> None:
    """Find the first bad and first fixed builds, and their PRs."""
    from triagebot.pipeline.bisect import Request, investigate
    from triagebot.repro import load_repro

    _finish(investigate([load_repro(repro)], options, Request(good, bad, str(repro))), json)


@with_options
def prs(
    before: Annotated[str, typer.Argument(help="The older build.")],
    after: Annotated[str, typer.Argument(help="The newer build.")],
    options: Options,
    repro: Annotated[Path | None, typer.Option(metavar="FILE", help="Rank by what this script runs.")] = None,
    json: Json = False,
) -> None:
    """List the pull requests between two builds."""
    from triagebot.cli.answer import show_range
    from triagebot.pipeline.prs import prs
    from triagebot.repro import load_repro

    boundary = prs(before, after, options, load_repro(repro) if repro else None)
    typer.echo(boundary.model_dump_json(indent=2, exclude={"confidence"})) if json else show_range(boundary)


@with_options
def minimize(
    repro: ReproFile,
    options: Options,
    good: Annotated[str, _GOOD],
    bad: Annotated[str, _BAD],
    output: Annotated[Path, _OUTPUT],
    json: Json = False,
) -> None:
    """Write the smallest script with the same boundary."""
    from triagebot.pipeline.minimize import minimize
    from triagebot.repro import load_repro, save_repro

    if not output.parent.is_dir():
        raise UsageError(f"cannot write {output}: there is no folder {output.parent}")
    original = load_repro(repro)
    smaller = minimize(original, options, good, bad)
    save_repro(smaller, output)
    before, after = (len(each.script.splitlines()) for each in (original, smaller))
    summary = f"{output}: {after} lines, from {before}; still bad on {bad} and good on {good}."
    typer.echo(smaller.model_dump_json(indent=2) if json else summary)


@with_options
def triage(
    issue: Issue,
    options: Options,
    post: Annotated[bool, typer.Option("--post", help="Comment on the issue and label it.")] = False,
    good: Annotated[str | None, _GOOD] = None,
    bad: Annotated[str | None, _BAD] = None,
    json: Json = False,
) -> None:
    """Do it all for one issue, and print the comment."""
    from triagebot.pipeline.reports import load_report
    from triagebot.pipeline.triage import triage
    from triagebot.report.comment import render

    report = load_report(issue, options)
    if post and not report.issue:
        raise UsageError("--post needs an issue on GitHub: give its URL, owner/repo#N or its number")
    finding = triage(report, dataclasses.replace(options, answer_on_interrupt=not post), good, bad)
    typer.echo(finding.to_json() if json else render(finding))
    if post:
        from triagebot.pipeline.publish import publish

        typer.echo(publish(finding, report.issue, options), err=True)
    raise typer.Exit(finding.exit_code)


@with_options
def cache(
    options: Options,
    clear: Annotated[bool, typer.Option("--clear", help="Remove all that is not in use.")] = False,
    json: Json = False,
) -> None:
    """Show what the cache holds."""
    from triagebot.builds import cache

    if clear:
        cache.clear(options.cache_dir)
    sizes, cap = vars(cache.usage(options.cache_dir)), options.profile.limits.cache_gb
    parts = ", ".join(f"{name} {size / 1e9:.2f} GB" for name, size in sizes.items())
    summary = f"{options.cache_dir}: {parts}. Builds are capped at {cap:g} GB."
    typer.echo(jsonlib.dumps({"folder": str(options.cache_dir), **sizes}) if json else summary)


@with_options
def doctor(options: Options, json: Json = False) -> None:
    """Check the sandbox, compiler, disk, indexes, devices and token."""
    from triagebot.cli.answer import show_checks
    from triagebot.pipeline.doctor import doctor

    checks = list(doctor(options))
    typer.echo(jsonlib.dumps([vars(check) for check in checks], indent=2)) if json else show_checks(checks)
    raise typer.Exit(int(any(check.health == "broken" for check in checks)))
