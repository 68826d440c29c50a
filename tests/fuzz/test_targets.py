"""Keeps the fuzz targets working without atheris, and replays every input that ever broke one."""

import importlib
import random
import sys
from pathlib import Path
from unittest import mock

import pytest

FUZZ = Path(__file__).parent
with mock.patch.object(sys, "path", [str(FUZZ), *sys.path]):
    targets, seeds = map(importlib.import_module, ("targets", "seeds"))


@pytest.mark.parametrize("name", targets.TARGETS)
def test_a_target_holds_for_its_seeds_whole_cut_and_spoiled(name):
    chance = random.Random(name)
    for seed in seeds.SEEDS[name]:
        spoiled = filter(None, (seeds.spoil_json(seed, chance) for _ in range(15)))
        for data in (seed, seed[: len(seed) // 2], b"", *spoiled):
            targets.TARGETS[name](data)


@pytest.mark.parametrize("path", sorted(FUZZ.glob("findings/*")), ids=lambda path: path.name)
def test_a_finding_stays_fixed(path):
    targets.TARGETS[path.name.partition("-")[0]](path.read_bytes())


@pytest.mark.parametrize(
    ("name", "fault", "stand_in"),
    [
        (
            "report",
            "anchorwatch.ledger.verifying.report._control",
            lambda name, *_: {"status": "complete", "integrity": "clean"}.get(name, "aligned"),
        ),
        ("patch", "anchorwatch_plugin.hosts.patches.applying._updated", lambda *_: "text"),
        ("naming", "anchorwatch.anchors.command_paths.CommandPaths.names_itself", lambda *_: False),
        ("suites", "anchorwatch.ledger.weakening.flags.one_line", lambda *_: "\x1b"),
        (
            "ledger",
            "anchorwatch.store.durable.append_line",
            lambda path, line: path.write_bytes(path.read_bytes() + line),
        ),
        ("anchors", "anchorwatch.store.index_writer.one_line", lambda *_: "\x1b"),
        ("protocol", "anchorwatch_plugin.hosts.generic.to_action", lambda *_: 1 / 0),
    ],
)
def test_a_target_notices_a_fault(monkeypatch, name, fault, stand_in):
    monkeypatch.setattr(fault, stand_in)
    with pytest.raises(AssertionError):
        for seed in seeds.SEEDS[name]:
            targets.TARGETS[name](seed)
