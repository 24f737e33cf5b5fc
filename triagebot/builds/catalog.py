"""The builds that a search can use, and the Python that each is run on."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

from packaging.version import InvalidVersion, Version

from triagebot.builds import unlisted
from triagebot.builds.interpreter import Interpreter, Pythons, versions_for
from triagebot.builds.listing import Listing
from triagebot.builds.timeline import Build, Timeline, base, date_in
from triagebot.builds.web import CONNECTIONS, Web
from triagebot.config import Options
from triagebot.errors import TriagebotError, UsageError
from triagebot.shared import Shared

YEAR_OF_3_0 = 2012  # one version comes each year, and packages first had wheels for 3.8 in 2020


class Catalog:
    def __init__(
        self, options: Options, device: str = "cpu", python: str | None = None, versions: Sequence[str] = ()
    ) -> None:
        """`python` is the version of Python that the reporter used, and `versions` are builds to cover."""
        self._options = options
        self._web = Web(options.profile)
        shared = options.shared or Shared()
        self._listing = shared.get(
            (Listing, device), lambda: Listing(options, self._web, device), keep=lambda new: new.is_complete
        )
        self._notes = list(self._listing.notes)
        self._days_tried: set[dt.datetime] = set()
        self.pythons = shared.get(
            Pythons, lambda: Pythons(options.cache_dir / "pythons", may_fetch=not options.pypi_only)
        )
        self._candidates = list(dict.fromkeys([*self.pythons.installed, *versions_for(self._listing.wheels)]))
        finals = [
            wheel.version
            for wheel in self._listing.wheels
            if not (wheel.version.is_prerelease or wheel.yanked)
        ]
        self._newest_final = max(finals, default=Version("0"))
        self._named_series = {
            base(n) for n in map(parse_version, versions) if n and n.pre and not n.is_devrelease
        }
        self.python = self._choose_python(".".join((python or "").split(".")[:2]), versions)
        self._by_version: dict[Version, Build] = {}
        self._twins: dict[str, Build] = {}
        self._add(self._listing.builds(self.python.full_version))
        if not self._by_version:
            raise self._no_builds()

    def _add(self, builds: Iterable[Build]) -> None:
        self._by_version = {build.number: build for build in builds} | self._by_version
        offered = [build for build in self._by_version.values() if not build.wheel.yanked]
        self._timeline = Timeline(
            filter(self._is_searched, offered),
            self._listing.current([build for build in offered if build.channel == "nightly"]),
        )
        self.releases = self._timeline.releases
        self.nightlies = self._timeline.nightlies

    def _is_searched(self, build: Build) -> bool:
        """A candidate counts as a release until its own is out, or if one of its series is named."""
        is_open = build.number > self._newest_final or base(build.number) in self._named_series
        return build.channel == "release" and (is_open or not build.number.is_prerelease)

    def left_out(self) -> list[Build]:
        """The releases that only some other Python can install, oldest first."""
        builds = (build for python in self._candidates for build in self._listing.builds(python))
        found = {b.number: b for b in builds if self._is_searched(b) and not b.wheel.yanked}
        return [found[number] for number in sorted(found.keys() - self._by_version.keys())]

    def bridges(self, known: Build, wanted: Sequence[Build]) -> Iterator[Interpreter]:
        """Other Pythons that can install `known`, those that can install more of the `wanted` first."""
        counts = {each: self._covers(each, [b.number for b in wanted]) for each in self._candidates}
        useful = [each for each, count in counts.items() if count and self._covers(each, [known.number])]
        if not self._options.python_version:
            yield from filter(None, map(self.pythons.get, sorted(useful, key=lambda each: -counts[each])))

    def older_python(self, known: Build, failed: Build) -> Interpreter | None:
        """The Python nearest to the time of a build that failed, if it can install `known` too."""
        late = years_late((failed.python or self.python).version, failed)
        fitting = [
            each for each in self._candidates if self._covers(each, [known.number, failed.number]) == 2
        ]
        better = sorted(
            (each for each in fitting if years_late(each, failed) < late), key=lambda p: years_late(p, failed)
        )
        return (
            None if self._options.python_version else next(filter(None, map(self.pythons.get, better)), None)
        )

    def move(self, builds: Iterable[Build], python: Interpreter) -> None:
        """Have these builds run on another Python, where it can install them."""
        for build in builds:
            if self._covers(python.version, [build.number]):
                del self._by_version[build.number]
        self.extend(python)

    def twin(self, build: Build, python: Interpreter) -> str:
        """A name under which `find` gives the same version for another Python."""
        other = next(b for b in self._listing.builds(python.version) if b.number == build.number)
        self._twins[name := f"{build.version} on Python {python.version}"] = replace(other, python=python)
        return name

    def extend(self, python: Interpreter) -> None:
        """Add the builds that were left out and that this Python can install."""
        self._add(replace(build, python=python) for build in self._listing.builds(python.version))

    @property
    def notes(self) -> tuple[str, ...]:
        """What could not be searched, in sentences for the report."""
        return tuple(dict.fromkeys(self._notes))

    def find(self, version: str) -> Build | None:
        """The build of exactly this version, even if it is yanked or no longer listed."""
        if (number := parse_version(version)) is None:
            return self._twins.get(version)
        if number not in self._by_version and number.is_devrelease and self._unlisted_days():
            self._discover([[str(number)]])
        return self._by_version.get(number)

    def near(self, version: str | None, date: dt.date | None) -> list[Build]:
        """List the builds to try for a bug that was reported on `version` at `date`, best first."""
        if version and (build := self.find(version)):
            return [build]
        day = dt.datetime.combine(date, dt.time.max, dt.timezone.utc) if date else None
        return self._timeline.around(parse_version(version or ""), day)

    def position(self, build: Build) -> tuple[dt.datetime, Version]:
        """Return a sort key for both channels. It can change when unlisted nightlies are found."""
        return self._timeline.position(build)

    def nightlies_between(self, before: Build, after: Build) -> tuple[Build, ...]:
        """List the nightlies between the two branch points, including any that are no longer listed."""
        start, end = self._timeline.unlisted_span(before, after)
        if days := {day for day in self._unlisted_days() if start <= day <= end} - self._days_tried:
            self._days_tried |= days
            self._discover([unlisted.guesses(day, self.nightlies[0]) for day in days])
        return self._timeline.between(before, after)

    def _unlisted_days(self) -> list[dt.datetime]:
        source = self._options.profile.nightlies
        if not (source and self.nightlies and (oldest := date_in(self.nightlies[0].version))):
            return []
        return [oldest - dt.timedelta(days=n + 1) for n in range(source.unlisted_days)]

    def _discover(self, guesses: list[list[str]]) -> None:
        """Add the first version of each list that the server turns out to have."""

        def first(versions: list[str]) -> Build | None:
            return next(filter(None, (unlisted.probe(self._web, v, self.nightlies) for v in versions)), None)

        found: list[Build] = []
        with ThreadPoolExecutor(CONNECTIONS) as pool:
            try:
                found += filter(None, pool.map(first, guesses))
            except TriagebotError as error:
                self._notes.append(f"Nightlies that are no longer listed were not searched: {error}.")
        new = [self._by_version.setdefault(build.number, build) for build in found]
        self._timeline = Timeline(self.releases, {*self._timeline.nightlies, *new})

    def _covers(self, python: str, numbers: Iterable[Version | None]) -> int:
        return len({build.number for build in self._listing.builds(python)}.intersection(numbers))

    def _choose_python(self, reported: str, versions: Sequence[str]) -> Interpreter:
        if wanted := self._options.python_version:
            if found := self.pythons.get(wanted):
                return found
            installed = ", ".join(self.pythons.installed)
            raise UsageError(f"Python {wanted} is not installed; install it, or use one of {installed}")

        offered = (
            b for python in self._candidates for b in self._listing.builds(python) if not b.wheel.yanked
        )
        newest = max((build.number for build in offered if self._is_searched(build)), default=None)
        numbers = [newest if version == "newest" else parse_version(version) for version in versions]

        def merit(python: str) -> tuple[int, bool, int, int]:
            builds = self._listing.builds(python)
            late = max((years_late(python, build) for build in builds if build.number in numbers), default=0)
            return self._covers(python, numbers), python == reported and bool(builds), -late, len(builds)

        unlisted_one = [reported] if re.fullmatch(r"3\.([89]|\d\d)", reported) else []
        ranked = sorted([*self._candidates, *unlisted_one], key=merit, reverse=True)
        return next(filter(None, map(self.pythons.get, ranked)))

    def _no_builds(self) -> TriagebotError:
        package = self._options.profile.package
        if self._listing.wheels:
            return UsageError(
                f"{package} has no wheels for Python {self.python.version} on this machine; "
                "install another Python and name it with --python-version"
            )
        return TriagebotError(f"found no builds of {package}. {' '.join(self.notes)}")


def years_late(python: str, build: Build) -> int:
    """By how many versions a Python is too new for a build whose wheel claims to fit any."""
    minor = int(python.split(".")[1])
    if not build.date or any(tag.abi == f"cp3{minor}" for tag in build.wheel.tags):
        return 0
    return max(0, minor - (build.date.year - YEAR_OF_3_0))


def parse_version(version: str) -> Version | None:
    with suppress(InvalidVersion):
        return Version(version.partition("+")[0])
    return None
