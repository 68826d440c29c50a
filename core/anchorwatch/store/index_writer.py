"""How anchors and events become rows of the index."""

import sqlite3
from collections.abc import Collection, Iterable

from msgspec import Struct, field

from anchorwatch.model.actions import ActionKind
from anchorwatch.model.clock import asleep_ms
from anchorwatch.model.event_data import AcknowledgementData, GapData, ReadData, RestoreData, RoundData, RoundNumber
from anchorwatch.model.evidence import Run
from anchorwatch.model.path_filter import with_paths
from anchorwatch.model.records import Anchor, Change, Finding, FindingKind, Verdict
from anchorwatch.model.summary import Summary
from anchorwatch.model.text import one_line, plural
from anchorwatch.model.timeline_events import Event, EventKind
from anchorwatch.store import codec

SCHEMA_VERSION = 5
SCHEMA = f"""
PRAGMA journal_mode=WAL;
BEGIN;
CREATE TABLE state (body TEXT);
CREATE TABLE rows (
    seq INTEGER PRIMARY KEY, kind TEXT, at INT, anchor INT, tool TEXT DEFAULT '', text TEXT DEFAULT '',
    note TEXT DEFAULT '', verdict TEXT, panic INT DEFAULT 0, agent TEXT, exit_code INT, changed INT DEFAULT 0,
    acknowledged INT DEFAULT 0, findings TEXT DEFAULT '', search TEXT DEFAULT '', damage TEXT DEFAULT '',
    role TEXT DEFAULT '', runs TEXT DEFAULT '', folder TEXT, event TEXT
);
CREATE INDEX rows_by_kind ON rows (kind, anchor);
CREATE INDEX rows_by_verdict ON rows (verdict, seq);
CREATE INDEX rows_to_search ON rows (seq, search);
CREATE INDEX events ON rows (seq) WHERE event IS NOT NULL;
CREATE INDEX damaged ON rows (seq) WHERE damage != '';
CREATE TABLE changes (id INTEGER PRIMARY KEY, path BLOB, seq INT, anchor INT, hash TEXT, own INT, body TEXT);
CREATE INDEX foreign_changes ON changes (path, id) WHERE NOT own;
CREATE INDEX changes_by_path ON changes (path, id);
CREATE INDEX changes_by_anchor ON changes (anchor);
CREATE TABLE files (
    path BLOB PRIMARY KEY, state TEXT, first TEXT, authored INT, anchor INT, own_anchor INT, changes INT
) WITHOUT ROWID;
CREATE INDEX files_by_recency ON files (authored, anchor);
CREATE TABLE runs (subject TEXT, seq INT, anchor INT, body TEXT);
CREATE INDEX runs_by_subject ON runs (subject, seq);
CREATE TABLE git_work (seq INT, anchor INT, body TEXT);
CREATE TABLE git_packs (hash TEXT);
CREATE TABLE processes (anchor INT, body TEXT);
PRAGMA user_version={SCHEMA_VERSION};
COMMIT;
"""
_SEVERITY = {Verdict.DIVERGED: 0, Verdict.UNCHECKED: 1, Verdict.OK: 2}
_SEARCHABLE_PATHS, _SEARCHABLE_TEXT = 50, 4000
# No action declared such a change, but neither is it known to be another person's.
_MAY_BE_OWN = (FindingKind.REFORMATTED, FindingKind.COLLATERAL, FindingKind.AMBIGUOUS, FindingKind.GAP)


def path_key(path: str) -> bytes:
    return path.encode("utf-8", "surrogatepass")


def by_severity(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: _SEVERITY[finding.kind.verdict])


def _role(anchor: Anchor) -> str:
    if anchor.intent is None:
        return ""
    if anchor.intent.kind == ActionKind.WRAPPER:
        return "wrapper"
    is_read = anchor.intent.kind == ActionKind.READ or anchor.intent.only_reads
    return "read" if is_read and not (anchor.changes or anchor.findings or (anchor.post and anchor.post.runs)) else ""


class IndexState(Struct):
    summary: Summary = field(default_factory=lambda: Summary(changed_paths=""))
    stamp: str = ""
    offsets: dict[str, int] = {}

    @classmethod
    def load(cls, connection: sqlite3.Connection) -> "IndexState":
        row = connection.execute("SELECT body FROM state").fetchone()
        return codec.loads(row[0], cls) if row else cls()


class IndexWriter:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute
        self.state = IndexState.load(connection)
        self.summary = self.state.summary
        self._last_sign = self.summary.last_sign

    def save(self) -> None:
        self.summary.revision += 1
        if self.summary.last_sign != self._last_sign:
            self.summary.asleep = asleep_ms()
        self._run("REPLACE INTO state (rowid, body) VALUES (1, ?)", (codec.dumps(self.state),))

    def add_anchor(self, anchor: Anchor) -> None:
        self.summary.count_opened(anchor)
        at = anchor.pre.at if anchor.pre else self.summary.last_at
        self._add_row("anchor", at, anchor.number, folder=codec.dumps(anchor.folder))
        self.update_anchor(anchor)

    def update_anchor(self, anchor: Anchor) -> None:
        """Write the row of an anchor that was open until now, and may still be."""
        where = "WHERE kind = 'anchor' AND anchor = ?"
        seq, was_damaged = self._run(f"SELECT seq, damage != '' FROM rows {where}", (anchor.number,)).fetchone()
        self.summary.damaged += bool(anchor.damage) - was_damaged
        intent, post, findings = anchor.intent, anchor.post, by_severity(anchor.findings)
        tool, text = one_line(anchor.tool, 80), one_line(intent.summary, 400) if intent else ""
        note = findings[0].message if findings else anchor.note
        if len(findings) > 1:
            note += f" (and {plural(len(findings) - 1, 'more finding')})"
        note = one_line(f"damaged record: {anchor.damage}" if anchor.damage else note, 400)
        kinds = one_line(" ".join(dict.fromkeys(finding.kind for finding in findings)), 400)
        paths = " ".join(change.path for change in anchor.changes[:_SEARCHABLE_PATHS])
        exit_code = (post and post.exit_code) or 0
        columns = {
            "tool": tool,
            "text": text,
            "note": note,
            "verdict": anchor.verdict and anchor.verdict.value,
            "agent": one_line(intent.agent) if intent and intent.agent else None,
            "exit_code": exit_code % 2**32 if exit_code > 0 else None,
            "changed": len(anchor.changes),
            "findings": kinds,
            "search": one_line(f"{anchor.verdict or 'open'} {tool} {text} {note} {kinds} {paths}", 4000).casefold(),
            "damage": one_line(anchor.damage, 400),
            "panic": post.panic if post else self.summary.panic,
            "role": _role(anchor),
            "runs": codec.dumps(post.runs) if post and post.runs else "",
        }
        self._run(f"UPDATE rows SET {' = ?, '.join(columns)} = ? WHERE seq = ?", (*columns.values(), seq))
        if anchor.verdict is not None:
            self._close(anchor, seq)

    def add_event(self, event: Event) -> None:
        if event.kind == EventKind.ROUND and (was_progress := self._earlier_outcome(event)) is not None:
            # Accepting a round's flagged tests records the round again. It is still one round.
            promoted = RoundData.of(event).progress and not was_progress
            self.summary.verified += promoted
            self.summary.reviewed += promoted and RoundData.of(event).reviewed
            self.summary.rejected -= promoted
            self.summary.unverified &= not promoted
        else:
            self.summary.count_event(event)
        kind, text = one_line(event.kind, 40), one_line(event.text, 400)
        tool = one_line(ReadData.of(event).tool, 80) if event.kind == EventKind.READ else ""
        damage = text if GapData.of(event).damaged else ""
        self.summary.damaged += bool(damage)
        seq = self._add_row(
            f"event:{kind}" if kind in ("anchor", "panic") else kind,
            event.ts,
            event.after,
            tool=tool,
            text=text,
            agent=event.agent and one_line(event.agent),
            changed=len(event.changes),
            damage=damage,
            search=f"{kind} {tool} {one_line(event.text, _SEARCHABLE_TEXT)}".casefold(),
            panic=self.summary.panic,
            event=codec.dumps(event),
        )
        is_own_restore = event.kind == EventKind.RESTORED and RestoreData.of(event).restore is not None
        restored = {change.path for change in event.changes if is_own_restore}
        self._add_changes(event.changes, seq, event.after, by_action=False, also_own=restored)
        self._add_runs(RoundData.of(event).runs if event.kind == EventKind.ROUND else (), seq, event.after)
        if event.kind == EventKind.ACKNOWLEDGED and (anchors := AcknowledgementData.of(event).anchors):
            self.summary.unacknowledged -= self._run(
                "UPDATE rows SET acknowledged = 1 WHERE verdict = 'DIVERGED' AND NOT acknowledged"
                " AND anchor IN (SELECT value FROM json_each(?))",
                (codec.dumps(anchors),),
            ).rowcount

    def _earlier_outcome(self, event: Event) -> bool | None:
        """Whether this round was progress when it was last recorded. None the first time."""
        number = RoundNumber.of(event).round
        if number is None or number in self.summary.verifying or not 0 <= number < 2**47:
            return None
        found = self._run(
            "SELECT json_extract(event, '$.data.progress') FROM rows INDEXED BY rows_by_kind"
            " WHERE kind = 'round' AND json_extract(event, '$.data.round') = ? ORDER BY anchor DESC, seq DESC LIMIT 1",
            (number,),
        ).fetchone()
        return None if found is None else bool(found[0])

    def _close(self, anchor: Anchor, seq: int) -> None:
        was_in_panic = self.summary.panic
        self.summary.count_closed(anchor)
        doubtful = {finding.path for finding in anchor.findings if finding.kind in _MAY_BE_OWN}
        self._add_changes(anchor.changes, seq, anchor.number, by_action=True, also_own=doubtful)
        for ref in anchor.lost_refs:
            self._run("INSERT INTO git_packs VALUES (?)", (one_line(ref.pack),))
        if anchor.post is None:
            return
        self._add_runs(anchor.post.runs, seq, anchor.number)
        if work := anchor.post.git:
            self._run("INSERT INTO git_work VALUES (?, ?, ?)", (seq, anchor.number, codec.dumps(work)))
            self._note_paths(work.written)
        for process in anchor.post.processes:
            self._run("INSERT INTO processes VALUES (?, ?)", (anchor.number, codec.dumps(process)))
        if anchor.post.panic != was_in_panic:
            text = (
                "PANIC on: every action is checked, reads too" if anchor.post.panic else "Panic off: three OK in a row"
            )
            self._add_row(
                "panic", anchor.post.at, anchor.number, text=text, search=text.casefold(), panic=anchor.post.panic
            )

    def _add_runs(self, runs: Iterable[Run], seq: int, anchor: int) -> None:
        for run in runs:
            self._run("INSERT INTO runs VALUES (?, ?, ?, ?)", (one_line(run.subject), seq, anchor, codec.dumps(run)))

    def _add_row(self, kind: str, at: int, anchor: int, **columns: object) -> int:
        self.summary.rows += 1
        values = {"seq": self.summary.rows, "kind": kind, "at": at, "anchor": anchor, **columns}
        self._run(f"INSERT INTO rows ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})", [*values.values()])
        return self.summary.rows

    def _note_paths(self, changes: Iterable[Change]) -> None:
        self.summary.changed_paths = with_paths(self.summary.changed_paths or "", (each.path for each in changes))

    def _add_changes(
        self, changes: Collection[Change], seq: int, anchor: int, by_action: bool, also_own: Collection[str | None]
    ) -> None:
        self._note_paths(changes)
        for change in changes:
            path = path_key(change.path)
            own_anchor = anchor if by_action and change.is_work else 0
            is_own = not (change.ignored or change.by_git) and (not change.outside or change.path in also_own)
            self._run(
                "INSERT INTO changes (path, seq, anchor, hash, own, body) VALUES (?, ?, ?, ?, ?, ?)",
                (path, seq, anchor, one_line(change.after.hash), is_own, codec.dumps(change)),
            )
            self._run(
                "INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, 1) ON CONFLICT (path) DO UPDATE SET"
                " state = excluded.state, authored = max(authored, excluded.authored), anchor = excluded.anchor,"
                " own_anchor = max(own_anchor, excluded.own_anchor), changes = changes + 1",
                (path, codec.dumps(change.after), codec.dumps(change.before), change.authored, anchor, own_anchor),
            )
