"""The terminal's live board: downloads, a strip of builds, the step in hand, and the time so far."""

from __future__ import annotations

import time

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress import BarColumn, DownloadColumn, Progress, TaskID, TextColumn, TransferSpeedColumn
from rich.spinner import Spinner
from rich.text import Text

from triagebot.cli.progress import clock, log_line, reruns
from triagebot.events import About, Downloading, Event, Judged, Reran, Searching, Settled, Working
from triagebot.report.markdown import line

MARKS = {"good": ("✓", "green"), "bad": ("✗", "red"), "other": ("?", "yellow"), "unusable": ("!", "yellow")}
NOT_RUN = ("·", "dim")


def strip(versions: tuple[str, ...], verdicts: dict[str, str]) -> Text:
    marks = [MARKS.get(verdicts.get(version, ""), NOT_RUN) for version in versions]
    return Text.assemble(f"{versions[0]} ", *marks, f" {versions[-1]}") if versions else Text()


class Board(Live):
    def __init__(self, started: float) -> None:
        self._began, self._step, self._reruns, self._settled = started, "", "", ""
        name = TextColumn("{task.description}", markup=False)
        self._bars = Progress(name, BarColumn(), DownloadColumn(), TransferSpeedColumn())
        self._tasks: dict[str, TaskID] = {}
        self._versions: tuple[str, ...] = ()
        self._verdicts: dict[str, str] = {}
        self._spinner = Spinner("dots")
        super().__init__(console=Console(stderr=True), transient=True, redirect_stdout=False)

    def get_renderable(self) -> RenderableType:
        status = " · ".join(filter(None, [self._step, self._reruns]))
        self._spinner.update(text=Text.assemble((clock(time.monotonic() - self._began), "dim"), " ", status))
        settled = [Text(self._settled, "bold")] * bool(self._settled)
        return Group(*settled, strip(self._versions, self._verdicts), self._bars, self._spinner)

    def update_with(self, event: Event) -> None:
        if isinstance(event, Downloading):
            if event.name not in self._tasks:
                self._tasks[event.name] = self._bars.add_task(line(event.name), total=event.total)
            self._bars.update(self._tasks[event.name], completed=event.done, visible=event.done < event.total)
        elif isinstance(event, Searching):
            self._versions = event.versions
        elif isinstance(event, Judged):
            self._verdicts[event.result.version] = event.result.verdict
            self._reruns = ""
        elif isinstance(event, Settled):
            self._settled = f"So far: {event.headline}"
        elif isinstance(event, Reran):
            self._reruns = line(reruns(event))
        elif isinstance(event, Working | About) and (text := log_line(event)):
            self._step, self._reruns = line(text), ""
