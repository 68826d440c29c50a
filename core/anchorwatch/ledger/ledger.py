"""A session's ledger, with the rounds of the sessions that it continues."""

import contextlib
import functools
import os
import time
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from anchorwatch.ledger.planning.plan import Plan
from anchorwatch.ledger.rounds import projection_cache
from anchorwatch.ledger.rounds.ledger_file import LEDGER, last_numbers
from anchorwatch.ledger.rounds.projection import Projection, makes_good
from anchorwatch.ledger.rounds.records import Claim, LedgerState, Round, Running, Started, admit
from anchorwatch.model.clock import now_ms
from anchorwatch.model.errors import BadRequest, StoreError
from anchorwatch.model.event_data import RoundData, RoundNumber
from anchorwatch.model.text import one_line
from anchorwatch.model.timeline_events import Event, EventKind
from anchorwatch.store import codec, durable
from anchorwatch.store.sessions import SessionLog
from anchorwatch.store.timeline import FileRecord
from anchorwatch.workspace.fingerprint import read_file
from anchorwatch.workspace.processes import identify, is_alive


class Tally(NamedTuple):
    verified: int
    rejected: int
    planned: int
    """Items in the plan."""
    done: int
    """Of those, the verified ones."""
    reviewed: int = 0
    """Those among `verified` that had no checks."""


class Ledger:
    """Reads and writes a session's rounds. It is cheap to make, and answers from the files as they stand."""

    def __init__(self, log: SessionLog) -> None:
        self.log = log
        self.run_id = f"s-{log.id}"
        self.plan = Plan.of(log)

    def lineage(self) -> list[SessionLog]:
        """The sessions whose rounds count here, oldest first. The last is this one."""
        logs = []
        for session in self.log.info.earlier:
            with contextlib.suppress(StoreError):
                logs.append(self.log.store.find(session))
        return [*filter(None, logs), self.log]

    def projection(self) -> Projection:
        """The rounds so far, shared between threads: hold `projection_cache.mutex` while iterating over them."""
        return projection_cache.projection_of(self._paths())

    def state(self) -> LedgerState:
        warnings, open_items = [], []
        try:
            open_items = [item.text for item in self.plan.remaining()]
        except StoreError as error:
            warnings.append(str(error))
        stale = self.stale()
        projection, interrupted = self._read()
        with projection_cache.mutex:
            state = projection.state(self.run_id, interrupted, open_items, stale)
        state.warnings.extend(warnings)
        return state

    def rounds(self) -> list[Round]:
        """Oldest first. One that is still running is not among them."""
        projection, interrupted = self._read()
        with projection_cache.mutex:
            return sorted((*projection.rounds.values(), *interrupted), key=lambda entry: entry.round)

    def round(self, number: int) -> Round:
        if found := next((entry for entry in self.rounds() if entry.round == number), None):
            return found
        raise BadRequest(f"Session {self.log.id} has no finished round {number}. `anchorwatch ledger` lists them.")

    def tally(self) -> Tally:
        """How many rounds were verified and rejected, and plan items done. It reads no file of the workspace."""
        projection, interrupted = self._read()
        plan = []
        with contextlib.suppress(StoreError):
            plan = self.plan.status_for(self.log.summary())
        done = sum(verified_by is not None for _, verified_by in plan)
        return Tally(
            len(projection.verified),
            len(projection.rejected) + len(interrupted),
            len(plan),
            done,
            len(projection.reviewed),
        )

    def stale(self) -> dict[int, list[str]]:
        """The verified rounds whose files have changed since, with those files."""
        projection = self.projection()
        with projection_cache.mutex:
            files = [(path, entry, projection.resting[path]) for path, entry in projection.covering.items()]
        changed: dict[int, list[str]] = {}
        for path, entry, numbers in files:
            if hash_on_disk(self.log.workspace, path) != entry.rests_on[path]:
                for number in numbers:
                    changed.setdefault(number, []).append(path)
        return changed

    def made_good_by(self, rejected: Round) -> Round | None:
        """The first later verified round for the same claim or plan item."""
        return None if rejected.progress else next((each for each in self.rounds() if makes_good(each, rejected)), None)

    def report(self, entry: Round) -> str:
        """The verifier's whole report, masked. Empty if it gave none."""
        with contextlib.suppress(OSError):
            return self._report_path(entry).read_bytes().decode(errors="replace")
        return ""

    def running(self) -> list[Running]:
        """The verifications under way, in any process."""
        found = []
        for log in self.lineage():
            for path in (log.dir / "verifying").glob("*.json"):
                with contextlib.suppress(OSError, codec.Damaged):
                    found.append(codec.decode(path.read_bytes(), Running))
        return sorted((each for each in found if is_alive(each.process)), key=lambda each: each.round)

    def touched_files(self) -> list[FileRecord]:
        """The files that the agent's own actions have changed since the last verified round began."""
        verified_anchor = self.projection().verified_anchor
        files: dict[str, FileRecord] = {}
        for log in reversed(self.lineage()):
            log.summary()
            for file in log.timeline.files():
                if file.own_anchor > verified_anchor.get(log.id, 0):
                    files[file.path] = files.get(file.path, file)._replace(first=file.first)
            if log.id in verified_anchor:  # That round saw all that earlier sessions left.
                break
        return list(files.values())

    def unverified_paths(self) -> list[str]:
        """The files in `touched_files` that differ from what was last verified, or from how they began."""
        touched, projection = self.touched_files(), self.projection()
        known = {file.path: file.first.hash for file in touched}
        if touched and (verified_anchor := projection.verified_anchor.get(self.log.id)) is not None:
            since = self.log.timeline.changes_after(verified_anchor)
            known |= {each.change.path: each.change.before.hash for each in reversed(since)}
        known |= {path: entry.rests_on[path] for path in known if (entry := projection.covering.get(path))}
        return [file.path for file in touched if file.state.hash != known[file.path]]

    def unverified_claim(self) -> Event | None:
        """What the agent said when a turn last ended with changes that are still unverified."""
        self.log.summary()
        claims = self.log.timeline.events(EventKind.CLAIM, last=1)
        covered = self.projection().verified_anchor.get(self.log.id, -1)
        return claims[0] if claims and claims[0].after > covered and self.unverified_paths() else None

    def begin(self, claim: Claim) -> Running:
        """Take the next round number. Until `finish`, the round reads as running, or as interrupted if we die."""
        relatives = [
            log
            for log in self.log.store.sessions_in(self.log.workspace)
            if log.id in self.log.info.earlier or self.log.id in log.info.earlier
        ]
        highest = self.projection().highest
        with self.log.lock():
            number = 1 + max(highest, *(last_numbers(log.dir / LEDGER)[1] for log in (self.log, *relatives)))
            running = Running(
                round=number, claim=claim.claim, stage="", started=now_ms(), process=identify(os.getpid())
            )
            running = self.enter(running, "starting")
            start = Started(
                round=number,
                claim=claim.claim,
                ts=running.started,
                session=self.log.id,
                source=claim.source,
                acceptance=claim.acceptance,
                item=None if claim.item is None else str(claim.item),
            )
            try:
                projection_cache.append(self._paths(), self.run_id, start)
                self.log.record(EventKind.VERIFYING, f"Round {number}: {claim.claim}", data=RoundNumber(number))
            except BaseException:
                self._running_path(number).unlink(missing_ok=True)
                raise
        return running

    def enter(self, running: Running, stage: str) -> Running:
        running, path = replace(running, stage=stage), self._running_path(running.round)
        with self.log.lock():
            durable.make_folder(path.parent, sync=False)
            durable.write_file(path, codec.encode(running), sync=False)
            self.log.publish()
        return running

    def finish(self, entry: Round, report: str = "") -> Round:
        """Record the round, synced, as the admission rule leaves it."""
        entry = admit(replace(entry, ts=now_ms()))
        outcome = entry.outcome if entry.progress else f"rejected ({entry.control_lines})"
        is_new = entry.round not in self.projection().rounds  # Accepting its tests records it again, and runs nothing.
        try:
            with self.log.lock():
                if report:
                    durable.make_folder(self._report_path(entry).parent)
                    durable.write_file(self._report_path(entry), report.encode(errors="replace"))
                projection_cache.append(self._paths(), self.run_id, entry)
                self._running_path(entry.round).unlink(missing_ok=True)
                text = f"Round {entry.round} {outcome}: {one_line(entry.claim, 300)}"
                runs = (replace(run, round=entry.round) for check in entry.checks for run in check.runs if is_new)
                data = RoundData(
                    entry.round,
                    entry.progress,
                    entry.integrity == "violation",
                    entry.interrupted,
                    (*runs,),
                    entry.is_only_reviewed,
                )
                self.log.record(EventKind.ROUND, text, data=data)
        finally:
            self._running_path(entry.round).unlink(missing_ok=True)
        self.write_state()
        return entry

    def close_interrupted(self) -> list[Round]:
        """Write down the rounds whose process died. They already read as interrupted; this also ends their markers."""
        if not self._read()[1]:
            return []
        with self.log.lock():
            return [self.finish(entry) for entry in self._read()[1]]

    def write_state(self) -> None:
        """state.json is for other programs. We never read it, so it is not synced and a failure loses nothing."""
        with contextlib.suppress(OSError, StoreError):
            self.state()  # Reads whatever is not yet cached, before the agent can be kept waiting for the lock.
            with self.log.lock():
                durable.write_file(self.log.dir / "state.json", codec.dumps(self.state()).encode(), sync=False)

    def _read(self) -> tuple[Projection, list[Round]]:
        # Without a lock, a round may start or finish while we read. Looking on both sides sees it either way.
        running = self.running()
        projection = self.projection()
        live = {each.round for each in (*running, *(self.running() if projection.unfinished else ()))}
        with projection_cache.mutex:
            starts = [start for start in projection.unfinished.values() if start.round not in live]
        return projection, [start.as_interrupted() for start in starts]

    def _paths(self) -> tuple[Path, ...]:
        return tuple(log.dir / LEDGER for log in self.lineage())

    def _running_path(self, number: int) -> Path:
        return self.log.dir / "verifying" / f"{number}.json"

    def _report_path(self, entry: Round) -> Path:
        log = next((log for log in self.lineage() if log.id == entry.session), self.log)
        return log.dir / "reports" / f"{entry.round:06d}.txt"


def hash_on_disk(workspace: str, path: str) -> str:
    try:
        status = os.lstat(os.path.join(workspace, path))
    except (OSError, ValueError):
        return read_file(workspace, path)[0].hash
    if time.time() - max(status.st_mtime, status.st_ctime) < 2:  # It could change again and keep its timestamps.
        return read_file(workspace, path)[0].hash
    return _cached_hash(workspace, path, (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino))


@functools.lru_cache(maxsize=50_000)
def _cached_hash(workspace: str, path: str, stamp: tuple[int, ...]) -> str:
    return read_file(workspace, path)[0].hash
