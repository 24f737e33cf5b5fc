"""Triage generated worlds, and count the false claims and the exact answers."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from benchmarks.worlds.generate import generate
from benchmarks.worlds.play import Result, play
from benchmarks.worlds.quick import play_quickly
from benchmarks.worlds.world import World
from triagebot.model import fingerprint


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.worlds", description=__doc__)
    parser.add_argument("--count", type=int, default=100, metavar="N", help="how many worlds")
    parser.add_argument("--first", type=int, default=0, metavar="SEED", help="the first world's seed")
    parser.add_argument("--processes", type=int, metavar="P", help="default: one for each core")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="the bot's --jobs")
    parser.add_argument("--install", action="store_true", help="install real wheels and use the sandbox")
    parser.add_argument("--by-process", action="store_true", help="only bugs that vary by process")
    parser.add_argument("--seeds", type=int, nargs="+", metavar="SEED", help="these worlds alone")
    parser.add_argument("--replay", action="store_true", help="also run each finding's saved repro")
    parser.add_argument("--verbose", action="store_true", help="print what was said and what was expected")
    parser.add_argument("--show", type=int, metavar="SEED", help="print one world, and run nothing")
    arguments = parser.parse_args()
    make = partial(generate, by_process=arguments.by_process)
    if arguments.show is not None:
        show(make(arguments.show))
        return 0
    worlds = map(make, arguments.seeds or range(arguments.first, arguments.first + arguments.count))
    how = {"replay": arguments.replay, "jobs": arguments.jobs}
    player = (
        partial(play, **how)
        if arguments.install
        else partial(play_quickly, **how, drawn=arguments.by_process)
    )
    results = []
    with ProcessPoolExecutor(arguments.processes) as pool:
        for result in pool.map(player, worlds):
            results.append(result)
            print_faults(result, arguments.verbose)
    print_totals(results, arguments.replay)
    return int(any(result.replayed or (result.false_claims and not result.bad_luck) for result in results))


def print_faults(result: Result, verbose: bool) -> None:
    world, faults = result.world, []
    if result.false_claims:
        faults.append(f"{'unlucky' if result.bad_luck else 'FALSE'}: {'; '.join(result.false_claims)}")
    elif world.answerable and not result.exact:
        faults.append("inexact")
    if result.replayed:
        faults.append(f"the saved repro gives {result.replayed}")
    if faults:
        print(f"{world.seed} [{', '.join(world.traits)}] {'; '.join(faults)}", flush=True)
    if faults and verbose:
        print(f"    said: {result.comment.splitlines()[0]}\n    found: {result.found}")
        print(*(f"    exact: {answer}" for answer in world.answers), sep="\n")


def print_totals(results: Sequence[Result], replay: bool) -> None:
    false = [result for result in results if result.false_claims and not result.bad_luck]
    answerable, exact = sum(r.world.answerable for r in results), sum(r.exact for r in results)
    print(f"worlds: {len(results)}")
    print(f"false claims: {sum(len(result.false_claims) for result in false)}, in {len(false)} worlds")
    print(f"flaky: {sum(r.world.flaky for r in results)}, unlucky: {sum(r.bad_luck for r in results)}")
    misled = [r for r in results if r.bad_luck and not all("is called" in each for each in r.false_claims)]
    print(f"unlucky in more than a row of the table of builds: {len(misled)}")
    print(f"answerable: {answerable}, exact: {exact} ({exact / max(answerable, 1):.1%})")
    steady = [(result.world.seed, result.found) for result in results if not result.world.flaky]
    print(f"digest of the steady worlds' answers: {fingerprint(steady)[:12]}")
    if replay:
        print(f"saved repros that give another answer: {sum(bool(r.replayed) for r in results)}")


def show(world: World) -> None:
    print(world.report, f"traits: {', '.join(world.traits)}", sep="\n")
    for build in world.builds:
        dropped = "" if build.listed else " (not listed)"
        print(f"{build.version:18} PR {world.commits[build.commit].pr}  {build.truth}: {build.why}{dropped}")
    for commit in world.commits:
        if commit.change != "harmless":
            print(f"PR {commit.pr}, {commit.change}: {commit.title}")
    print(*world.answers or ["No exact answer can be proved."], sep="\n")


if __name__ == "__main__":
    sys.exit(main())
