"""The commands that talk to GitHub."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from triagebot.cli.options import Json, with_options

if TYPE_CHECKING:
    from triagebot.config import Options


@with_options
def publish(
    finding: Annotated[Path, typer.Argument(help="A finding that --json wrote.")],
    options: Options,
    issue: Annotated[str | None, typer.Option(help="Post here, and not on the finding's own issue.")] = None,
) -> None:
    """Post a saved finding as a comment and labels. Runs no repro."""
    from triagebot.finding import load_finding
    from triagebot.pipeline.publish import publish

    typer.echo(publish(load_finding(finding), issue, options))


@with_options
def sweep(
    options: Options,
    post: Annotated[bool, typer.Option("--post", help="Comment and label where there is news.")] = False,
    json: Json = False,
) -> None:
    """Triage new issues; rerun known repros on the newest build."""
    from triagebot.pipeline.sweep import sweep
    from triagebot.pipeline.sweeping.digest import render

    digest = sweep(options, post)
    typer.echo(digest.model_dump_json(indent=2) if json else render(digest))
    raise typer.Exit(digest.exit_code)


@with_options
def job(
    name: str,
    options: Options,
    issue: str = "",
    good: str = "",
    bad: str = "",
    shard: int = 0,
    seal: str = "",
    post: bool = False,
) -> None:
    """One job of the workflows; action.yml describes them and their inputs."""
    from triagebot.pipeline.jobs import Inputs, run_job

    run_job(name, Inputs(issue, good, bad, shard, seal, post), options)
