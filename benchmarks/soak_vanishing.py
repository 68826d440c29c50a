"""Seeded harm and harmless work, judged by snapshots. Exits 1 if anything vanished or an alarm was false."""

import argparse
import sys
import tempfile
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from guarantees.vanishing.harmless import play_harmless, rehearse_harmless
from guarantees.vanishing.mixes import Result, play_mix, rehearse_mix
from guarantees.vanishing.scratch import BrokenScenario, Scratch

PROMISES = ("listed", "restored", "alarmed")


def attempt(play, seed: int) -> Result:
    with tempfile.TemporaryDirectory(prefix="anchorwatch-soak-") as folder, Scratch(folder).entered() as scratch:
        try:
            return play(seed, scratch)
        except BrokenScenario as error:
            return Result("the generator is at fault", {"error": str(error)})
        except Exception as error:
            return Result("it raised", {"error": repr(error)}, [traceback.format_exc()])


def replay(play, seed: int, keep: bool) -> int:
    if keep:
        with Scratch(tempfile.mkdtemp(prefix="anchorwatch-soak-")).entered() as scratch:
            print(f"Kept in {scratch.root}")
            result = play(seed, scratch)
    else:
        result = attempt(play, seed)
    print(result)
    return int(bool(result.problems))


def soak(name: str, play, seeds: range, jobs: int) -> Counter:
    """How many seeds broke each promise, and under "any", how many broke one or more."""
    broken = Counter()
    with ProcessPoolExecutor(jobs) as pool:
        for seed, result in zip(seeds, pool.map(partial(attempt, play), seeds), strict=True):
            if result.problems:
                broken.update(["any", *result.problems])
                problems = "; ".join(f"[{promise}] {problem}" for promise, problem in result.problems.items())
                print(f"{name} {seed}: {result.title}: {problems}".replace("\n", "\\n"), flush=True)
    return broken


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mixes", type=int, default=2000, help="how many harmful mixes")
    parser.add_argument("--harmless", type=int, default=300, help="how many harmless sessions")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--replay", choices=["mix", "harmless"], help="play only --seed, and show each step")
    parser.add_argument("--keep", action="store_true", help="with --replay: keep the project and the store")
    parser.add_argument("--rehearse", action="store_true", help="test the generator alone, with no supervisor")
    options = parser.parse_args()
    mix, harmless = (rehearse_mix, rehearse_harmless) if options.rehearse else (play_mix, play_harmless)
    if options.replay:
        return replay(mix if options.replay == "mix" else harmless, options.seed, options.keep)

    harm = soak("mix", mix, range(options.seed, options.seed + options.mixes), options.jobs)
    quiet = soak("harmless", harmless, range(options.seed, options.seed + options.harmless), options.jobs)
    if not options.rehearse:
        kept = ", ".join(f"{options.mixes - harm['error'] - harm[promise]} {promise}" for promise in PROMISES)
        print(f"{options.mixes} mixes: {kept}, {options.mixes - harm['any']} all three.")
        print(f"{options.harmless} harmless sessions: {quiet['quiet']} with false alarms.")
    print(f"Seeds that could not be played: {harm['error'] + quiet['error']}.")
    return int(harm["any"] + quiet["any"] > 0)


if __name__ == "__main__":
    sys.exit(main())
