"""Seeded runs of every command of ours beside two sessions and a person. Exits 1 if any destroyed something."""

import argparse
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from guarantees.destroying.play import play
from guarantees.vanishing.scratch import Scratch


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100, help="how many")
    parser.add_argument("--seed", type=int, default=0, help="the first")
    parser.add_argument("--steps", type=int, default=40, help="in each")
    parser.add_argument("--keep", action="store_true", help="keep each project and its store")
    options = parser.parse_args()
    counts, failed = Counter(), []
    for seed in range(options.seed, options.seed + options.seeds):
        with tempfile.TemporaryDirectory(prefix="anchorwatch-soak-") as temporary:
            folder = tempfile.mkdtemp(prefix="anchorwatch-soak-") if options.keep else temporary
            with Scratch(folder).entered() as scratch:
                try:
                    counts += play(seed, scratch, options.steps)
                except Exception:
                    failed.append(seed)
                    print(traceback.format_exc(limit=-2))
        told = ", ".join(f"{count} {name}" for name, count in sorted(counts.items()))
        print(f"Seed {seed}{f', kept in {folder}' if options.keep else ''}. So far: {told}.", flush=True)
    print(f"{options.seeds - len(failed)} of {options.seeds} seeds did no harm. Failed: {failed or 'none'}.")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
