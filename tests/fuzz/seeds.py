"""Valid inputs for each target to start from, and a way to spoil the JSON in them that leaves it JSON."""

import json
import random
from typing import Any

from targets import DIVIDER

_AWKWARD = (
    None,
    True,
    0,
    1,
    -1,
    2**31,
    2**47,
    2**63,
    10**30,
    0.5,
    1e999,
    "",
    " ",
    "\0",
    "\ud800",
    "\x1b[2J",
    "a\nb",
    "²",
    "../..",
    "x" * 300,
    "complete",
    "anchor",
    "panic",
    [],
    [None],
    [[]],
    [2**64],
    ["a"],
    {},
    {"": {}},
    {"\ud800": "\ud800"},
)


def _lines(*records: Any) -> str:
    return "\n".join(map(json.dumps, records))


def _parts(*parts: str) -> bytes:
    return DIVIDER.join(part.encode() for part in parts)


def _request(method: str, **params: Any) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": {"session": "s", **params}}


_PATCH = (
    "*** Begin Patch\n*** Add File: new.py\n+made\n*** Delete File: old.py\n*** Update File: a.py\n*** Move to: b.py\n"
    "@@ def f():\n-    one\n+    two\n \n@@\n last\n+more\n*** End of File\n*** End Patch"
)
_ROUND = {
    "schemaVersion": 1,
    "eventId": "run:000002",
    "ts": 5,
    "type": "round",
    "round": 2,
    "claim": "Dates parse",
    "verdict": "complete",
    "integrity": "clean",
    "contract": "aligned",
    "evidence": ["a.py"],
    "missing": ["tests"],
    "taskState": "Half done",
    "workspaceMutated": False,
    "item": "1",
    "source": "agent",
    "restsOn": {"a.py": "absent"},
    "checks": [{"command": "true", "outcome": "passed", "exitCode": 0, "output": ""}],
    "flaggedTests": [{"path": "test_a.py", "kind": "skipped", "detail": "1 skip added"}],
}
_CHANGE = {"path": "a.py", "before": {"hash": "absent"}, "after": {"hash": "blake3:00", "size": 1}, "authored": True}
_POST = {
    "at": 2,
    "observed": "ok",
    "exitCode": 1,
    "running": True,
    "panic": True,
    "calm": 1,
    "repeats": 2,
    "findings": [{"kind": "drift", "message": "changed", "path": "a.py"}],
    "changes": [_CHANGE],
    "head": {"branch": "main", "commit": "1"},
    "processes": [{"pid": 7, "started": 1.5, "ports": [80]}],
}
_EVENT_DATA = {"anchors": [1], "anchor": 1, "round": 1, "epoch": 2, "progress": True, "interrupted": False}
_EVENT_KINDS = ("prompt", "acknowledged", "verifying", "round", "claim", "epoch", "job-ended", "adopted", "turn-end")

SEEDS = {
    "report": [
        _parts("Status: complete\nIntegrity: clean\nContract audit: aligned\nEvidence:\n- `a.py`\nMissing:\n- none"),
        _parts("**Status:** blocked (why)\r\n1. Integrity: suspect\n## Contract audit: needs revision\nTask state: x"),
    ],
    "patch": [
        _parts(_PATCH, "def f():\r\n    one\r\n\r\nlast"),
        _parts(f"cd 'sub dir' && apply_patch <<'EOF'\n{_PATCH}\nEOF", "def f():\n    one\n\nlast\n"),
    ],
    "naming": [
        _parts("rm -rf ../build/ 'my file.txt' src/**/*.p[yc] {a,b}.md ~/x; sh -c \"cat a\\ b >c\"", "src/deep/a.py"),
    ],
    "suites": [
        _parts("@mark.skip\ndef test_a():\n    assert f('x')  # no\n", "it.skip('a', () => { expect(`b`) }) /* c */"),
        _parts('func TestA(t *T) { t.Fatal("x") }', '#[test]\n#[ignore]\nfn a() { assert!(b == "c") }'),
        _parts(_lines({"scripts": {"test": "npm run unit", "unit": "jest"}, "jest": {}}), "A = b\ntest: c\n\t$(A)\n"),
        _parts("[tool.pytest]\na = 1\n[package]\nautotests = false\n[[test]]\n", "[tool:pytest]\naddopts = -q\n"),
    ],
    "ledger": [
        _parts(
            _lines(
                {"eventId": "run:000001", "ts": 4, "type": "event", "event": "verify_started", "round": 4},
                _ROUND | {"verdict": "incomplete"},
                _ROUND | {"round": 3},
            )
        ),
    ],
    "anchors": [
        _parts(
            _lines({"action": "bash#1", "expect": "ok", "tool": "bash", "summary": "make", "agent": "a", "step": 1}),
            _lines({"at": 1, "fingerprint": {"a.py": "absent"}, "pids": [7]}),
            _lines(_POST),
            "DIVERGED",
            "",
            _lines(*({"kind": kind, "ts": 3, "after": 1, "text": "t", "data": _EVENT_DATA} for kind in _EVENT_KINDS)),
        ),
        _parts(
            _lines({"action": "write#1", "expect": "ab"}),
            _lines({"at": 1}),
            _lines({"at": 2, "observed": "ab"}),
            "OK",
            "prev-target-tampered: a.py",
            _lines({"kind": "outside", "ts": 3, "after": 1, "order": 1, "agent": "a", "changes": [_CHANGE]}),
        ),
    ],
    "protocol": [
        _parts(_lines(_request("session.start", workspace="project", host="generic", pid=1, session=None))),
        _parts(_lines(_request("tool.post", call=1, outcome="ok", exitCode=0), _request("request.cancel", id=1))),
        _parts(_lines(_request("ledger.verify", claim="a", item=1), _request("epoch.begin", summary="s", budget=9))),
        *(
            _parts(_lines(_request("tool.pre", call="c", tool=tool, args=arguments, cwd="src")))
            for tool, arguments in (
                ("write", {"file_path": "a", "content": "b"}),
                ("edit", {"file_path": "a", "old_string": "one", "new_string": "1", "replace_all": True}),
                ("bash", {"command": "ls"}),
                ("str_replace_editor", {"command": "insert", "path": "a", "insert_line": 1, "new_str": "x"}),
            )
        ),
    ],
}


def spoil_json(data: bytes, chance: random.Random) -> bytes | None:
    """One value of one line is replaced. Changing bytes at random seldom gets past a JSON parser."""
    lines = data.split(b"\n")
    objects = [number for number, line in enumerate(lines) if line.startswith(b"{")]
    if not objects:
        return None
    number = chance.choice(objects)
    try:
        lines[number] = json.dumps(_spoiled(json.loads(lines[number]), chance, 1)).encode()
    except (ValueError, RecursionError):
        return None
    return b"\n".join(lines)


def _spoiled(value: Any, chance: random.Random, depth_odds: float = 0.8) -> Any:
    if not (isinstance(value, dict | list) and value and chance.random() < depth_odds):
        return chance.choice(_AWKWARD)
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = _spoiled(value[key], chance)
    return value
