"""Seeded nights of random trouble under `anchorwatch run`, which is itself killed in some: soak_nights.py [NIGHTS]"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.nights import soak


def main() -> int:
    seeds = range(int(sys.argv[1]) if sys.argv[1:] else 200)
    outcomes, killed, broken = Counter(), 0, 0
    for seed in seeds:
        with tempfile.TemporaryDirectory(prefix="anchorwatch-soak-") as folder:
            outcome, kills, rules = soak(seed, Path(folder).resolve())
        outcomes[outcome] += 1
        killed += kills
        broken += len(rules)
        for rule in rules:
            print(f"Night {seed}: {rule}", flush=True)
    print(f"{len(seeds)} nights: {dict(outcomes)}. `run` was killed {killed} times. Rules broken: {broken}.")
    return int(broken > 0)


if __name__ == "__main__":
    sys.exit(main())
