"""Sessions of many anchors, written straight to disk: recording them through a supervisor would take minutes."""

from pathlib import Path

from anchorwatch.clock import now_ms
from anchorwatch.store import codec
from anchorwatch.store.home import Store
from anchorwatch.store.records import ABSENT, Change, EventKind, Finding, FindingKind, Intent, Post, Pre, SessionInfo
from anchorwatch.store.session_log import SessionLog
from anchorwatch.workspace.keeper import Keeper

AUTHORED_FILES = 50


def long_session(scratch: Path, anchors: int, name: str = "shared") -> SessionLog:
    """Fifty writes, then commands, one in a thousand DIVERGED; no owner. Made once for each name."""
    store = Store(scratch / f"store-{name}-{anchors}")
    if log := store.find("long"):
        return log
    workspace = scratch / f"workspace-{name}-{anchors}"
    workspace.mkdir()
    log = store.create(SessionInfo("long", "generic", str(workspace), now_ms()))
    log.record(EventKind.PROMPT, "Port the parser, and keep the tests green.")
    keeper, start = Keeper(store, str(workspace)), now_ms() - anchors * 100
    for number in range(1, anchors + 1):
        tool, summary, changes = "bash", f"pytest -q -k case_{number}", ()
        if number <= AUTHORED_FILES:
            tool, summary = "write", f"file{number}.py"
            (workspace / summary).write_text(f"value = {number}\n")
            changes = (Change(summary, ABSENT, keeper.capture(summary), authored=True),)
        findings = (Finding(FindingKind.HEAD_MOVED, "the branch changed"),) if number % 1000 == 500 else ()
        folder = log.dir / "anchors" / f"{number:05}-{tool}#{number}"
        folder.mkdir()
        at = start + number * 100
        intent = Intent(f"{tool}#{number}", "ok", tool, summary=summary, step=number)
        (folder / "intent.json").write_bytes(codec.encode(intent))
        (folder / "pre.json").write_bytes(codec.encode(Pre(at)))
        (folder / "post.json").write_bytes(codec.encode(Post(at + 50, "ok", findings, changes, "ok")))
        (folder / "verdict").write_text("DIVERGED" if findings else "OK")
    log.publish()
    return log
