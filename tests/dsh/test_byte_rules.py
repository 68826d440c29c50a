"""Seeded random edits through the real DSH leave the bytes that we predicted."""

import os
import random
from collections import Counter

import pytest

from anchorwatch.store.contents import content_hash
from support.dsh_rig import EDITOR, do, edit, editor, read, write

pytestmark = pytest.mark.host

PIECES = [*"ab \t\n\n\r\\é漢🌏\ufeff\u2028", "aa", "\r\n", "\r\n", "$&", "$1"]
RARE = ["\ud83c", "\udf0f", "\0"]
CASES = 150


def text(chance, most, pieces=PIECES):
    return "".join(chance.choices(pieces, k=chance.randint(0, most)))


def first_content(chance):
    content = chance.choice(["", "\ufeff"]) + text(chance, 25)
    if chance.random() < 0.2:  # DSH picks the line ending from the start of a file only.
        content = chance.choice(["🌏", "x"]) * chance.choice([2040, 4085]) + content
    return content.encode() + chance.choice([b""] * 18 + [b"\xff", b"\0"])


def random_call(chance, path, content):
    tail = content.decode(errors="replace")[-30:]
    start = chance.randint(0, len(tail))
    old = tail[start : start + chance.randint(1, 6)]
    old = chance.choice([old, old, old, old.replace("\r\n", "\n"), text(chance, 2, PIECES + RARE)])
    new = text(chance, 4, PIECES * 2 + RARE)
    return chance.choice(
        [
            write(path, new),
            edit(path, old, new),
            edit(path, old, new),
            edit(path, old, new, replace_all=True),
            editor("create", chance.choice([path, f"{path}.new"]), file_text=new),
            editor("str_replace", path, old_str=old, **chance.choice([{"new_str": new}, {"new_str": new}, {}])),
            editor("insert", path, insert_line=chance.randint(-1, 4), new_str=new),
        ]
    )


def test_predictions_match_the_real_tools(rig, workspace):
    chance = random.Random(int(os.environ.get("BYTE_RULES_SEED", "1")))
    before = {workspace / f"{number}.txt": first_content(chance) for number in range(CASES)}
    for path, content in before.items():
        path.write_bytes(content)
    calls = [random_call(chance, path, content) for path, content in before.items()]
    rig.patch(EDITOR)
    rig.run(do(*map(read, before)), do(*calls))
    landed = Counter()
    for call, content, anchor in zip(calls, before.values(), rig.anchors(), strict=True):
        (target,) = anchor.intent.targets
        case = (call, content[-60:], anchor.post.output, anchor.findings)
        was_emptied = not (workspace / target.path).read_bytes().decode("utf-8-sig", "replace").strip()
        harm = "lost-work" if was_emptied else "gutted" if b"\0" in (workspace / target.path).read_bytes() else None
        assert anchor.verdict == "OK" or anchor.findings[0].kind == harm, case
        found = content_hash((workspace / target.path).read_bytes())
        if anchor.post.outcome == "ok":
            assert found == target.expect, case
            landed[call.arguments.get("command", call.name)] += 1
        else:
            assert found == target.before.hash, case
    assert len(landed) == 5 and min(landed.values()) >= 3, landed
