"""Fuzz our parsers with atheris (the `fuzz` extra). An input that breaks one is kept, and the exit code is 1."""

import argparse
import multiprocessing
import random
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["anchorwatch", "anchorwatch_plugin"]):
    from seeds import SEEDS, spoil_json
    from targets import TARGETS


def mutate(data: bytes, max_size: int, seed: int) -> bytes:
    chance = random.Random(seed)
    spoiled = spoil_json(data, chance) if chance.random() < 0.6 else None
    return spoiled if spoiled and len(spoiled) <= max_size else atheris.Mutate(data, max_size)


def fuzz(name: str, seconds: int, corpus: Path, findings: Path) -> None:
    """libFuzzer ends the process, so each target gets its own."""
    for number, seed in enumerate(SEEDS[name]):
        (corpus / str(number)).write_bytes(seed)
    limits = [f"-max_total_time={seconds}", "-max_len=8192", "-timeout=10", "-rss_limit_mb=1024"]
    reporting = [f"-artifact_prefix={findings / name}-", "-verbosity=0", "-print_funcs=0", "-print_final_stats=1"]
    atheris.Setup([name, str(corpus), *limits, *reporting], TARGETS[name], custom_mutator=mutate)
    atheris.Fuzz()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"default: all of {', '.join(TARGETS)}")
    parser.add_argument("--seconds", type=int, default=60, help="for each target")
    parser.add_argument("--findings", type=Path, default=Path(__file__).parent / "findings")
    options = parser.parse_args()
    if unknown := set(options.targets) - TARGETS.keys():
        parser.error(f"no target {', '.join(unknown)}; there are {', '.join(TARGETS)}")
    options.findings.mkdir(parents=True, exist_ok=True)
    broken = False
    for name in options.targets or TARGETS:
        with tempfile.TemporaryDirectory(prefix="anchorwatch-fuzz-") as corpus:
            process = multiprocessing.Process(target=fuzz, args=(name, options.seconds, Path(corpus), options.findings))
            process.start()
            process.join()
        print(f"{name}: {f'BROKEN, see {options.findings}' if process.exitcode else 'nothing found'}", flush=True)
        broken |= bool(process.exitcode)
    return int(broken)


if __name__ == "__main__":
    sys.exit(main())
