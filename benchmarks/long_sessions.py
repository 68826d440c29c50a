"""Long sessions and full stores, written straight to disk: recording them through a supervisor would take minutes."""

import functools
import itertools
import os
from pathlib import Path

from msgspec.structs import replace

from anchorwatch.ledger import Plan
from anchorwatch.ledger.rounds import ledger_file
from anchorwatch.ledger.rounds.records import Round
from anchorwatch.model.clock import now_ms
from anchorwatch.model.conversation import Words, message_event, read_event
from anchorwatch.model.records import ABSENT, Change, Finding, FindingKind, Intent, Post, Pre
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.model.timeline_events import Event, EventKind
from anchorwatch.store import codec
from anchorwatch.store.index import CONVERSATION
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch.workspace.copier import Copier
from anchorwatch.workspace.processes import identify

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
    copier, start = Copier(store, str(workspace)), now_ms() - anchors * 100
    for number in range(1, anchors + 1):
        tool, summary, changes = "bash", f"pytest -q -k case_{number}", ()
        if number <= AUTHORED_FILES:
            tool, summary = "write", f"file{number}.py"
            (workspace / summary).write_text(f"value = {number}\n")
            changes = (Change(summary, ABSENT, copier.capture(summary), authored=True),)
        findings = (Finding(FindingKind.HEAD_MOVED, "the branch changed"),) if number % 1000 == 500 else ()
        _put_anchor(log, number, start + number * 100, tool, summary, changes, findings)
    log.publish()
    return log


def talkative_session(scratch: Path, rows: int) -> SessionLog:
    """Of every five rows, one is an action, one a message and three are reads. A turn takes a hundred."""
    store, workspace = Store(scratch / f"store-talkative-{rows}"), scratch / f"workspace-talkative-{rows}"
    workspace.mkdir()
    log = store.create(SessionInfo("talkative", "generic", str(workspace), now_ms()))
    start, prompts, told = now_ms() - rows * 100, [], []
    for number in range(1, rows // 5 + 1):
        at = start + number * 500
        if number % 20 == 1:
            prompts.append(Event(EventKind.PROMPT, at - 400, number - 1, number * 5, f"Port part_{number} of it."))
        events = [read_event("read", f"src/file{number}_{each}.py", at - 300, None) for each in range(3)]
        events.append(message_event(Words(f"Next I will run **case {number}**, which covers `parse`.", at - 100)))
        told += [replace(event, after=number - 1, order=number * 5 + 1) for event in events]
        findings = (Finding(FindingKind.HEAD_MOVED, "the branch changed"),) if number % 200 == 100 else ()
        _put_anchor(log, number, at, "bash", f"pytest -q -k case_{number}", findings=findings)
    for name, events in (("events.jsonl", prompts), (CONVERSATION, told)):
        (log.dir / name).write_bytes(b"".join(codec.encode(event) + b"\n" for event in events))
    log.publish()
    return log


def edited_session(scratch: Path, anchors: int) -> SessionLog:
    """Every action edits one of the same fifty files."""
    store, workspace = Store(scratch / f"store-edited-{anchors}"), scratch / f"workspace-edited-{anchors}"
    workspace.mkdir()
    log = store.create(SessionInfo("edited", "generic", str(workspace), now_ms()))
    copier, start = Copier(store, str(workspace)), now_ms() - anchors * 100
    paths, versions = [f"file{number}.py" for number in range(AUTHORED_FILES)], {}
    for path, version in itertools.product(paths, range(7)):
        (workspace / path).write_text(
            "".join(f"value_{line} = {path!r}, {line % 7 == version}\n" for line in range(100))
        )
        versions[path, version] = copier.capture(path)
    for number in range(anchors):
        turn, path = number // AUTHORED_FILES, paths[number % AUTHORED_FILES]
        change = Change(path, versions[path, turn % 7], versions[path, (turn + 1) % 7], authored=True)
        _put_anchor(log, number + 1, start + number * 100, "edit", path, (change,))
    log.publish()
    return log


@functools.cache
def full_store(scratch: Path, sessions: int) -> Store:
    """Five sessions to a workspace, which has a plan. Each has twenty anchors and a round; the last five are live."""
    store, us = Store(scratch / f"store-of-{sessions}"), identify(os.getpid())
    for number in range(sessions):
        workspace, is_live = scratch / f"projects-{sessions}" / f"project{number // 5}", number >= sessions - 5
        workspace.mkdir(parents=True, exist_ok=True)
        item, start = Plan(store, str(workspace)).add(f"Part {number}"), now_ms() - 20 * 60_000
        log = store.create(SessionInfo(f"s{number}", "generic", str(workspace), start, us if is_live else None))
        log.record(EventKind.PROMPT, f"Task {number}: port the parser, and keep the tests green.")
        for anchor in range(1, 21):
            _put_anchor(log, anchor, start + anchor * 60_000, "bash", f"pytest -q -k case_{anchor}")
        passed = {"verdict": "complete", "integrity": "clean", "contract": "aligned"}
        done = Round(1, "It is ported.", evidence=("parser.py",), item=item.id, item_text=item.text, **passed)
        ledger_file.append(log.dir / ledger_file.LEDGER, log.id, done)
        log.record(EventKind.TURN_END)
        if not is_live:
            log.record(EventKind.ENDED)
    return store


def _put_anchor(
    log: SessionLog,
    number: int,
    at: int,
    tool: str,
    summary: str,
    changes: tuple[Change, ...] = (),
    findings: tuple[Finding, ...] = (),
) -> None:
    folder = log.dir / "anchors" / f"{number:05}-{tool}#{number}"
    folder.mkdir()
    intent = Intent(f"{tool}#{number}", "ok", tool, summary=summary, step=number)
    (folder / "intent.json").write_bytes(codec.encode(intent))
    (folder / "pre.json").write_bytes(codec.encode(Pre(at)))
    (folder / "post.json").write_bytes(codec.encode(Post(at + 50, "ok", findings, changes, "ok")))
    (folder / "verdict").write_text("DIVERGED" if findings else "OK")
