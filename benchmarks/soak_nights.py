"""Seeded nights of random trouble under `anchorwatch run` and `land`, each of which is itself killed in some."""

import argparse
import os
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from guarantees.verified_nights import Verdict, play


def one_night(seed: int) -> Verdict:
    with tempfile.TemporaryDirectory(prefix="anchorwatch-soak-", ignore_cleanup_errors=True) as folder:
        verdict = play(seed, Path(folder).resolve())
    for rule in verdict.broken:
        print(f"Night {seed}: {rule}", flush=True)
    return verdict


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nights", type=int, nargs="?", default=100)
    parser.add_argument("--seed", type=int, default=0, help="that of the first night")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    with tempfile.NamedTemporaryFile("w") as settings, ThreadPoolExecutor(options.jobs) as pool:
        print(
            "[user]\nname = soak\nemail = soak@example.invalid\n[init]\ndefaultBranch = main", file=settings, flush=True
        )
        os.environ.update(GIT_CONFIG_GLOBAL=settings.name, GIT_CONFIG_NOSYSTEM="1")
        verdicts = list(pool.map(one_night, range(options.seed, options.seed + options.nights)))
    commits, kills, land_kills = (sum(getattr(each, name) for each in verdicts) for name in Verdict._fields[1:4])
    broken = sum(len(each.broken) for each in verdicts)
    print(
        f"{len(verdicts)} nights: {dict(Counter(each.outcome for each in verdicts))}, with {commits} verified commits."
    )
    print(f"`run` was killed {kills} times, and `land` {land_kills}. Rules broken: {broken}.")
    return int(broken > 0)


if __name__ == "__main__":
    sys.exit(main())
