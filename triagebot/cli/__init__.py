"""Commands and display. Each command imports its stages when it runs, so that `--help` answers at once."""

from __future__ import annotations

import gc
import sys

import typer

from triagebot.cli import commands, github
from triagebot.errors import TriagebotError

app = typer.Typer(
    help="Turn a bug report into a repro, find the first bad build, and name the pull request.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they would print local variables, and one may be a token
)
for command in (
    commands.extract,
    commands.run,
    commands.bisect,
    commands.prs,
    commands.minimize,
    commands.triage,
    github.publish,
    github.sweep,
    commands.cache,
    commands.doctor,
):
    app.command()(command)
app.command(hidden=True)(github.job)


def main() -> None:
    gc.set_threshold(50_000)  # imports make many objects and no garbage, and are most of a short command
    try:
        app(prog_name="triagebot")
    except (TriagebotError, OSError) as error:
        from triagebot.report.markdown import plain

        print(f"error: {plain(str(error))}", file=sys.stderr)
        sys.exit(error.exit_code if isinstance(error, TriagebotError) else 1)
    finally:
        gc.freeze()  # nor is garbage worth looking for at exit
