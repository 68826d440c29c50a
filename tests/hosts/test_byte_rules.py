"""Seeded random edits and patches through the real hosts leave the bytes that we predicted."""

import codecs
import json
import os
import random

import pytest

from anchorwatch.store.contents import content_hash
from anchorwatch_plugin.hosts.claude_code import byte_rules
from support.anthropic_model import ToolCall
from support.dsh_rig import do

pytestmark = pytest.mark.host

SEED, CASES = int(os.environ.get("BYTE_RULES_SEED", "6")), int(os.environ.get("BYTE_RULES_CASES", "40"))
WORDS = ("alpha", "b", "é", "日本", "$&", "\\n", "it’s", "“so”", "it's", '"so"', "—", "-", "\t", " ", "😀", "{}")
STRAIGHTEN = str.maketrans("’“”—", '\'""-')


def random_lines(chance, most):
    return [" ".join(chance.choices(WORDS, k=chance.randint(0, 4))) for _ in range(chance.randint(1, most))]


def saved(chance, lines, encodings):
    """The lines as some editor would have saved them."""
    endings = chance.choice([["\n"], ["\n"], ["\r\n"], ["\n", "\r\n"]])
    text = "".join(line + chance.choice(endings) for line in lines)
    mark, encoding = chance.choice(encodings)
    return mark + (text.rstrip("\r\n") if chance.random() < 0.25 else text).encode(encoding)


def random_edit(chance, rig, name):
    lines = random_lines(chance, 7)
    encodings = [(b"", "utf-8")] * 4 + [(codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le")]
    (rig.workspace / name).write_bytes(saved(chance, lines, encodings))
    new = chance.choice(["\n", "\n", "\r\n"]).join(random_lines(chance, 3))
    if chance.random() < 0.15:
        return rig.write(name, new)
    text = "\n".join(lines)
    start = chance.randint(0, len(text))
    old = text[start : start + chance.randint(1, 20)]
    old = old.translate(STRAIGHTEN) if chance.random() < 0.3 else old
    return rig.edit(name, old, "" if chance.random() < 0.25 else new, replace_all=chance.random() < 0.4)


def random_section(chance, workspace, name):
    lines = random_lines(chance, 9)
    (workspace / name).write_bytes(saved(chance, lines, [(b"", "utf-8")] * 5 + [(codecs.BOM_UTF8, "utf-8")]))
    verb = chance.choices(["Update", "Add", "Delete"], [8, 1, 1])[0]
    section = [f"*** {verb} File: {name}"]
    if verb == "Add":
        section += [f"+{line}" for line in random_lines(chance, 3)]
    elif verb == "Update":
        section += [f"*** Move to: moved/{name}"] * (chance.random() < 0.2)
        cut = chance.randint(0, len(lines))
        for part in filter(None, (lines[:cut], lines[cut:])):
            section += random_hunk(chance, part)
    return "".join(f"{line}\n" for line in section)


def random_hunk(chance, lines):
    start = chance.randint(0, len(lines) - 1)
    hunk = [f"@@ {lines[start - 1]}" if start and chance.random() < 0.3 else "@@"]
    for line in lines[start : start + chance.randint(0, 3)]:
        misremembered = chance.choice([line, line, line.strip(), f"{line}  ", line.translate(STRAIGHTEN)])
        hunk.append(chance.choice(" -") + misremembered)
    for line in random_lines(chance, 2):
        hunk.insert(chance.randint(1, len(hunk)), f"+{line}")
    return hunk


def assert_predicted(rig, at_least):
    wrong, landed = [], 0
    for anchor in rig.anchors():
        refused = [finding.kind for finding in anchor.findings] == ["refused"]
        for target in anchor.intent.targets:
            path = rig.workspace / target.path
            found = content_hash(path.read_bytes()) if path.exists() else "absent"
            if found != (target.before.hash if refused else target.expect):
                wrong.append((target.path, anchor.findings))
        landed += not refused
    assert wrong == [] and landed >= at_least
    # Some of these overwrite or delete a file unread, which is lost work however exact.
    assert {finding.kind for each in rig.anchors() for finding in each.findings} <= {"refused", "lost-work"}


def test_claude_codes_edits(claude):
    chance = random.Random(SEED)
    calls = [random_edit(chance, claude, f"{number}.{chance.choice(['txt', 'md'])}") for number in range(CASES)]
    claude.run(do(*calls))
    assert_predicted(claude, CASES // 2)


def test_codexs_patches(codex):
    chance = random.Random(SEED)
    bodies = [
        "".join(random_section(chance, codex.workspace, f"{number}{part}.txt") for part in "ab"[: chance.randint(1, 2)])
        for number in range(CASES)
    ]
    codex.run(do(*map(codex.patch, bodies)))
    assert_predicted(codex, CASES // 2)


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\nc\n", "b", "b\nX", b"a\r\nb\nX\nc\n"),
        (b"a\nb\r\nc\r\n", "b", "B\nX", b"a\nB\r\nX\r\nc\r\n"),
        (b"a\nb\r\nc\r\n", "b", "X\nb", b"a\nX\nb\r\nc\r\n"),
        (b"a\r\nb\r\nc\n", "b\nc", "B\nC", b"a\r\nB\nC\n"),
    ],
)
def test_an_edit_among_mixed_line_endings(before, old, new, after):
    assert byte_rules.edited(old, new, False, before) == after


def test_an_empty_write_drops_the_byte_order_mark():
    assert byte_rules.written("", codecs.BOM_UTF8 + b"x") == b""


def test_codex_appends_in_the_order_of_the_hunks(codex, workspace):
    for name in "ab":
        (workspace / name).write_text("last\n")
    codex.run(codex.patch("*** Update File: a\n@@\n+1\n@@\n last\n+2\n*** Update File: b\n@@\n+1\n@@\n-last\n+2\n"))
    assert [(workspace / name).read_text() for name in "ab"] == ["last\n1\n2\n", "2\n1\n"]
    assert codex.verdicts() == ["apply_patch OK"]


def test_notebook_edits_are_compared_by_cell(claude, workspace):
    cell = {"id": "c1", "cell_type": "code", "source": ["x = 1"], "metadata": {}, "outputs": [], "execution_count": 3}
    path = workspace / "n.ipynb"
    path.write_text(json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}))

    def edit(**arguments):
        return ToolCall("NotebookEdit", {"notebook_path": str(path), "cell_id": "c1", **arguments})

    claude.run(
        ToolCall("Read", {"file_path": str(path)}),
        edit(new_source="x = 2\ny = 'é'"),
        edit(new_source="# Notes", edit_mode="insert", cell_type="markdown"),
        edit(new_source="", edit_mode="delete"),
    )
    assert [each["source"] for each in json.loads(path.read_text())["cells"]] == ["# Notes"]
    assert claude.verdicts() == ["NotebookEdit OK"] * 3
