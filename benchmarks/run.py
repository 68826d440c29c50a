"""Run the benchmarks and print one Markdown table: python benchmarks/run.py [NAME ...]"""

import compileall
import importlib
import os
import sys
import tempfile
from pathlib import Path

from anchorwatch.model.collector import collect_seldom


def main() -> int:
    known = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
    if unknown := set(sys.argv[1:]) - set(known):
        sys.exit(f"Unknown: {', '.join(unknown)}. Known: {', '.join(known)}.")
    for source in ("core", "plugin", "app"):  # As pip does when it installs them.
        compileall.compile_dir(Path(__file__).parents[1] / source, quiet=1)
    collect_seldom()  # As our servers do.
    missed = 0
    print("| What | Ours | Baseline | Result | Target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(prefix="anchorwatch-bench-") as folder:
        scratch = Path(folder).resolve()
        for name in sys.argv[1:] or known:
            os.environ.update(ANCHORWATCH_HOME=str(scratch / f"store-{name}"), ANCHORWATCH_MONITOR="0")
            for figure in importlib.import_module(f"bench_{name}").measure(scratch):
                miss = figure.limit is not None and figure.value > figure.limit
                missed += miss
                baseline = f"{figure.baseline:,.1f} {figure.unit}" if figure.baseline else ""
                result = f"{figure.value:.2f}×" if figure.baseline else ""
                target = "" if figure.limit is None else f"≤ {figure.limit:g}" + ("×" if result else f" {figure.unit}")
                cells = (
                    figure.what,
                    f"{figure.ours:,.1f} {figure.unit}",
                    baseline,
                    result,
                    target + " **missed**" * miss,
                )
                print(f"| {' | '.join(cells)} |", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
