"""The sessions in opencode's database, as the events that its bridge would have sent."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from anchorwatch.model.actions import Outcome
from anchorwatch.model.conversation import Words
from anchorwatch.session import events
from anchorwatch.session.importing.contract import Logged, PastSession, Totalled
from anchorwatch_plugin.hosts import log_files
from anchorwatch_plugin.hosts.command_hooks.payload import text_of
from anchorwatch_plugin.hosts.opencode.reports import CacheTokens, ModelError, Tokens
from anchorwatch_plugin.hosts.opencode.tool_calls import failure_status, to_action

_SESSIONS = """
SELECT id, parent_id, directory, time_created, time_updated, fork_session_id,
    (SELECT total(length(CAST(data AS BLOB))) FROM session_message WHERE session_id = session_v2.id) FROM session_v2
"""
_FAMILY = """
WITH RECURSIVE family(id) AS (SELECT ?1 UNION SELECT s.id FROM session_v2 s JOIN family ON s.parent_id = family.id)
SELECT {} FROM family JOIN session_v2 USING (id) ORDER BY id != ?1
"""
_MEMBERS = _FAMILY.format("id, directory, iif(fork_session_id IS NULL, 0, time_created)")
_TOTALS = _FAMILY.format(
    "total(cost), sum(tokens_input), sum(tokens_output), sum(tokens_reasoning), sum(tokens_cache_read),"
    " sum(tokens_cache_write)"
)
_MESSAGES = "SELECT id, type, CAST(data AS BLOB) FROM session_message WHERE session_id = ? ORDER BY seq"


class OpencodeLogs:
    def places(self) -> list[Path]:
        """Each channel of releases has a database of its own."""
        folder = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share", "opencode").expanduser().absolute()
        return [folder / "opencode.db", *folder.glob("opencode-*.db")]

    def sessions(self, files: Sequence[Path]) -> Iterator[PastSession]:
        for path in files:
            if path.suffix == ".db" and path.name.startswith("opencode") and path.is_file():
                with contextlib.suppress(sqlite3.Error), _opened(path) as database:
                    rows = {row[0]: row for row in database.execute(_SESSIONS)}
                    for name, own in log_files.families(rows, {name: row[1] for name, row in rows.items()}).items():
                        _, _, folder, _, changed_at, came_from, _ = rows[name]
                        yield PastSession(
                            host="opencode",
                            id=name,
                            workspace=folder,
                            files=(path,),
                            size=int(sum(rows[each][-1] for each in own)),
                            changed_at=changed_at,
                            came_from=came_from or "",
                        )

    def replay(self, session: PastSession) -> Iterator[Logged]:
        with _opened(session.files[0]) as database:
            yield from log_files.in_order(
                [
                    log_files.replayed(database.execute(_MESSAGES, (name,)), _Reader(session.id, name, *rest).take)
                    for name, *rest in database.execute(_MEMBERS, (session.id,)).fetchall()
                ]
            )
            cost, given, written, reasoned, *cached = database.execute(_TOTALS, (session.id,)).fetchone()
            if not session.came_from:  # A fork's may hold those of the session that it came from.
                total = Tokens(given, written, reasoned, CacheTokens(*cached)).as_usage("", cost)
                yield Logged(0, Totalled(session=session.id, total=total))


def _opened(path: Path) -> contextlib.closing[sqlite3.Connection]:
    """Even to read it, SQLite would make its log and its lock file where there are none."""
    mode = "mode=ro" if os.path.exists(f"{path}-wal") else "immutable=1"
    return contextlib.closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True))


class _Reader:
    def __init__(self, session: str, name: str, folder: str, forked_at: int) -> None:
        self._session, self._agent = session, None if name == session else name
        self._folder, self._forked_at = folder, forked_at

    def take(self, row: tuple[str, str, bytes]) -> Iterator[Logged]:
        (key, kind, body), session, agent = row, self._session, self._agent
        data = log_files.decode(body, dict[str, Any])
        if (at := int(data["time"]["created"])) < self._forked_at:  # A copy from the session that it came from.
            return
        if kind == "user" and agent is None:
            yield Logged(at, events.Prompt(session=session, text=data["text"].removesuffix("\n"), key=key))
        elif kind == "user":
            yield Logged(at, events.Spoke(session=session, words=[Words(data["text"], at, agent, is_task=True)]))
        if data.get("tokens"):
            usage = msgspec.convert(data["tokens"], Tokens).as_usage(data["model"]["id"], data.get("cost"), agent)
            yield Logged(at, events.Used(session=session, answers=[usage]))
        for part in data["content"] if kind == "assistant" else ():
            if part["type"] == "text":
                yield Logged(at, events.Spoke(session=session, words=[Words(text_of(part), at, agent)]))
            elif part["type"] == "tool":
                yield from self._call(part)
        if kind == "assistant" and (error := data.get("error")) and error.get("type", "").startswith("provider"):
            failure = msgspec.convert(error, ModelError).failure()
            yield Logged(0, events.Failed(session=session, agent=agent, failure=failure))
        elif kind == "compaction" and data.get("status") == "completed":
            yield Logged(at, events.Compacted(session=session, agent=agent))
        elif kind == "idle":
            yield Logged(at, events.TurnEnd(session=session, agent=agent, interrupted=data["outcome"] != "succeeded"))

    def _call(self, part: dict[str, Any]) -> Iterator[Logged]:
        session, agent, call, state = self._session, self._agent, str(part["id"]), part["state"]
        action = to_action(str(part["name"]), state.get("input"))
        folder = os.path.join(self._folder, text_of(state["input"].get("workdir"))) if action.command else self._folder
        began = events.BeforeCall(session=session, agent=agent, call=call, action=action, cwd=folder)
        yield Logged(int(part["time"]["created"]), began)
        if state["status"] == "error":
            message = text_of(state["error"]["message"])
            outcome = Outcome(failure_status(message), output=message)
        elif state["status"] == "completed":
            about = state.get("metadata") or {}
            code = about["exit"] if isinstance(about.get("exit"), int) else None
            outcome = Outcome("ok", code, text_of(state.get("content", [])[:1]), about.get("status") == "running")
        else:
            return
        ended = events.AfterCall(session=session, agent=agent, call=call, outcome=outcome)
        yield Logged(int(part["time"].get("completed", 0)), ended)
