"""The flags that every command shares."""

from __future__ import annotations

import dataclasses
import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from triagebot.config import Options

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Config = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The project's profile. Default: PyTorch's.")
]


def _options(
    config: Config = None,
    repo: Annotated[Path | None, typer.Option(metavar="PATH", help="A local clone, bare or not.")] = None,
    python_version: Annotated[
        str | None, typer.Option(metavar="X.Y", help="The Python for every build.")
    ] = None,
    cache_dir: Annotated[Path | None, typer.Option(metavar="DIR", help="Or set TRIAGEBOT_CACHE_DIR.")] = None,
    pypi_only: Annotated[
        bool,
        typer.Option("--pypi-only", help="Contact only your package index. Or set TRIAGEBOT_PYPI_ONLY=1."),
    ] = False,
    no_confirm: Annotated[bool, typer.Option("--no-confirm", help="Rank suspects, but run none.")] = False,
    no_sandbox: Annotated[bool, typer.Option("--no-sandbox", help="Run the repro with your rights.")] = False,
) -> Options:
    from triagebot.config import Options, load_profile

    defaults = Options(load_profile(config), config, repo=repo, python_version=python_version)
    return dataclasses.replace(
        defaults,
        cache_dir=(cache_dir or defaults.cache_dir).expanduser().resolve(),
        pypi_only=pypi_only or defaults.pypi_only,
        confirm=not no_confirm,
        sandbox=not no_sandbox,
    )


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """A function's parameters as Typer needs them, without `options`: its type is slow to import."""
    return [
        parameter.replace(
            kind=parameter.KEYWORD_ONLY, annotation=eval(parameter.annotation, function.__globals__)
        )
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "options"
    ]


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the shared flags in place of its `options` parameter, and draw its progress."""
    shared = _parameters(_options)

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        from triagebot.cli.progress import progress

        options = _options(**{parameter.name: arguments.pop(parameter.name) for parameter in shared})
        with progress() as emit:
            command(**arguments, options=dataclasses.replace(options, emit=emit))

    parameters = [*_parameters(command), *shared]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
