"""One world for each seed: a bug, a history, a script and a report, drawn in that order."""

from __future__ import annotations

from dataclasses import replace
from random import Random

from benchmarks.worlds import histories
from benchmarks.worlds.bugs import BUGS, Bug
from benchmarks.worlds.package import Source
from benchmarks.worlds.reports import Account, Detail, write_report
from benchmarks.worlds.scripts import BLOCKERS, Script, choose_style, write_script
from benchmarks.worlds.truth import deserved, exact_answers
from benchmarks.worlds.world import Answer, Build, World

MAY_BE_FLAKY, FLAKY_RATES = ("exception", "crash", "wrong value"), (0.1, 0.2, 0.3, 0.5)


def generate(seed: int, by_process: bool = False) -> World:
    """With `by_process`, the bug shows in some processes and all their forks, and never in the others."""
    random, bugs = Random(seed), [bug for bug in BUGS if bug.name in MAY_BE_FLAKY or not by_process]
    bug = random.choices(bugs, [bug.weight for bug in bugs])[0]
    style = choose_style(random, bug)
    source = _source(random, bug, style)
    if by_process:
        source = replace(source, rate=random.choice([*FLAKY_RATES, 0.8]), by_process=True)
    git = bug.announced == "commit" or random.random() < 0.15
    may_be_native = git and bug.name in ("crash", "wrong value") and style != "twice" and source.rate == 1
    native = None
    if may_be_native and source.package == "demo" and random.random() < 0.5:
        native = random.choice(histories.NATIVE_PLOTS)
    plot: histories.Plot = ("healthy", "bug") if native else histories.choose_plot(random, bug)
    nightlies = random.random() < 0.25
    commits, builds = histories.make_history(random, source, plot, native, nightlies, git)
    if nightlies and random.random() < 0.4:
        builds = histories.drop_old_nightlies(random, builds)

    # The reporter may have had a nightly that is no longer listed.
    with_bug = [build for build in builds if build.state == "bug"] or builds
    used = random.choice([build for build in with_bug if build.listed] or with_bug)
    if random.random() < 0.2:
        place = random.randrange(len(builds))
        builds[place] = histories.break_build(random, builds[place])
    api_changes = "missing" in plot or "renamed" in plot
    script = write_script(random, bug, source.package, style, api_changes, int(used.version.split(".")[1]))
    truths = [deserved(build, source, script) for build in builds]
    builds = [replace(b, truth=truth, why=why) for b, (truth, why) in zip(builds, truths, strict=True)]
    used = next(build for build in builds if build.version == used.version)
    account = _account(random, source, script, builds, used)

    worked = next((build for build in builds if build.version == account.worked), None)
    told = _is_told(source, script, account) or bool(worked and worked.truth == "good")
    usable = account.version is None or (account.version == used.version and used.listed)
    traits = {
        bug.name: True,
        " > ".join(plot): True,
        style: True,
        script.frame: script.frame != "plain",
        script.noise or "": bool(script.noise),
        account.detail: True,
        native or "git": git,
        "compiled": source.package == "torch",
        f"flaky by {'process' if source.by_process else 'run'} {source.rate:.0%}": source.rate < 1,
        "nightlies": nightlies,
        "dropped nightlies": not all(build.listed for build in builds),
        "broken build": any(build.state == "broken" for build in builds),
        "no version": account.version is None,
        "no such version": not usable,
        "other Python": account.other_python,
        "expected value": account.gives_expected,
        "worked" if worked and worked.truth == "good" else "wrong about what worked": bool(worked),
    }
    world = World(
        seed=seed,
        traits=tuple(trait for trait, holds in traits.items() if holds),
        package=source.package,
        builds=tuple(builds),
        commits=tuple(commits),
        has_git=git,
        report=write_report(random, source.package, bug, script, account),
        script=script.text,
        script_steady=script.steady,
        trial_seconds=3 if bug.kind == "hang" else 60,
        kind=bug.kind,
        flaky=source.rate < 1 and "bug" in plot,
        reported=used.version if account.version else None,
        announced=bug.announced,
        right_known=told or style == "printed constant" or _is_surrounded(builds),
        may_deny=usable and account.detail != "no symptom" and not account.other_python,
    )
    return replace(world, answers=_answers(world, script, account, told))


def _source(random: Random, bug: Bug, style: str) -> Source:
    may_compile = bug.kind in ("wrong-result", "missing-error") or bug.name == "exception"
    compiles = bug.name == "another error than eager" or (may_compile and random.random() < 0.15)
    # For a script with the same statement twice, the other bug is the same failure at the first one.
    other = f"if len(values) == 1:\n    {bug.code}\n{bug.healthy}" if style == "twice" else None
    source = Source(bug, "torch" if compiles and not other else "demo", other or random.choice(bug.others))
    if bug.name in MAY_BE_FLAKY and random.random() < 0.04:
        return replace(source, rate=random.choice(FLAKY_RATES), by_process=random.random() < 0.5)
    return source


def _account(random: Random, source: Source, script: Script, builds: list[Build], used: Build) -> Account:
    bug = source.bug
    only_prints = bug.kind == "wrong-result" and not script.has_check
    vague: list[Detail] = []
    # A vague report is fair only if the reporter's build shows nothing but the reported bug.
    if used.listed and used.truth in ("good", "bad") and bug.kind != "slowdown" and source.rate == 1:
        vague += ["only words"] * (not only_prints and script.style != "try")
        vague += ["no symptom"] * (script.style == "print" and not bug.should_raise and bug.kind != "hang")
    details: list[Detail] = ["last line", "last line", *vague]
    details += ["full output"] * 7
    # Only a traceback tells two statements with the same text apart.
    detail: Detail = "full output" if script.style == "twice" else random.choice(details)
    quotes = detail in ("full output", "last line")

    version: str | None = used.version
    chance, never = random.random(), used.truth == "good"
    if quotes and bug.kind != "slowdown" and chance < 0.12:
        version = None
    elif quotes and used.channel == "release" and chance > (0.75 if never else 0.95):
        version = used.version.removesuffix("0") + "7"

    older = [build for build in builds if build.commit < used.commit and build.channel == "release"]
    wanted = "bad" if random.random() < 0.15 else "good"
    worked = [build.version for build in older if build.truth == wanted and build.state in ("healthy", "bug")]
    says_worked = worked and detail != "no symptom" and random.random() < 0.35
    return Account(
        detail=detail,
        version=version,
        worked=random.choice(worked) if says_worked else None,
        gives_expected=only_prints and quotes and random.random() < 0.6,
        other_python=random.random() < (0.25 if never else 0.04),
        flaky=source.rate < 1,
    )


def _is_told(source: Source, script: Script, account: Account) -> bool:
    """Whether the report, the script or an eager run says what the right output is."""
    plain_values = source.bug.kind == "wrong-result" and source.package != "torch"
    return not plain_values or script.has_check or account.gives_expected


def _is_surrounded(builds: list[Build]) -> bool:
    """Whether builds on both sides of a bad one print the same."""
    marks = "".join(build.truth[0] for build in builds if build.listed)
    return "b" in marks.partition("g")[2].rpartition("g")[0]


def _answers(world: World, script: Script, account: Account, told: bool) -> tuple[Answer, ...]:
    if script.frame in BLOCKERS:
        return Answer("inconclusive"), Answer("no-repro")
    start = world.build(world.reported) or world.builds[-1]
    if account.detail == "no symptom" or "wrong about what worked" in world.traits or not start.listed:
        return ()
    if start.truth == "bad":
        return exact_answers(world, may_say_changed=not told)
    if all(build.truth == "good" for build in world.builds) and told:
        unquoted = [Answer("inconclusive")] * (account.detail == "only words")
        return (Answer("not-reproduced" if world.may_deny else "inconclusive"), *unquoted)
    return ()
