"""Importing the sessions that were found, each whole or not at all."""

import contextlib
import gc
import os
import signal
from collections.abc import Generator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from anchorwatch.history.search import write_search_cache
from anchorwatch.model.collector import collect_seldom
from anchorwatch.model.errors import StoreError
from anchorwatch.model.evidence import CheckedClaim, Subject
from anchorwatch.model.launch import LaunchRecord
from anchorwatch.model.session_info import Imported, SessionInfo
from anchorwatch.model.text import one_line
from anchorwatch.model.timeline_events import Event
from anchorwatch.model.usage import Spent
from anchorwatch.session.importing.contract import OwnLogs, PastSession
from anchorwatch.session.importing.finding import Found, remember_as_empty
from anchorwatch.session.importing.transcribing import Transcriber
from anchorwatch.session.opening import launch_fields
from anchorwatch.store import durable
from anchorwatch.store.draft import finish_saving
from anchorwatch.store.index import Progress
from anchorwatch.store.locks import Lock
from anchorwatch.store.sessions import Store
from anchorwatch.store.size import usage
from anchorwatch.workspace.git import Repository

# Below this, starting more processes costs more than it saves.
_BYTES_FOR_A_WORKER = 8 << 20


@dataclass(frozen=True)
class Result:
    """What became of one session."""

    past: PastSession
    is_stored: bool = False
    """False with no `problem`: nothing happened in it, or we have more of it already."""
    problem: str = ""
    at: int = 0
    actions: int = 0
    spent: Spent = field(default_factory=Spent)
    false_passes: tuple[CheckedClaim, ...] = ()
    """Its claims that tests pass, where the last run had failed."""
    unreadable: int = 0
    """Lines of its log."""


def import_sessions(store: Store, found: Found, progress: Progress | None = None, workers: int = 1) -> list[Result]:
    """`progress` is told the bytes done and in all. More than one worker means other processes."""
    if not found.sessions:
        return []
    if (room := usage(store)).is_below_floor or room.used >= room.quota:
        raise StoreError(f"The store has no room. Nothing was imported. {room}")
    durable.make_folder(store.sessions_dir)
    store.remember_sessions_dir()
    results, done, total = [], 0, sum(each.size for each in found.sessions)
    with Lock(store.home / "import.lock", "importing").held():
        try:
            with contextlib.closing(_each(store, found, min(workers, total // _BYTES_FOR_A_WORKER))) as each:
                for result in each:
                    results.append(result)
                    done += result.past.size
                    if progress:
                        progress(done, total)
        except BrokenExecutor as error:
            raise StoreError("A process of the import was killed. Import again for the rest.") from error
        finally:
            finish_saving(store)
        remember_as_empty(store, (each.past for each in results if not (each.is_stored or each.problem)))
    return sorted(results, key=lambda each: -each.at)


def _each(store: Store, found: Found, workers: int) -> Generator[Result, None, None]:
    largest_first = sorted(found.sessions, key=lambda each: -each.size)
    if workers <= 1:
        yield from (_import(store, found.hosts[each.host], each) for each in largest_first)
        return
    home = store.home if store.config.path.parent == store.home else None
    pool = ProcessPoolExecutor(workers, initializer=_prepare_worker)
    try:
        jobs = [pool.submit(_import_in_worker, home, found.hosts[each.host], each) for each in largest_first]
        yield from (job.result() for job in as_completed(jobs))
    finally:
        pool.shutdown(cancel_futures=True)


def _prepare_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # It finishes its session, and the parent stops.
    gc.freeze()
    collect_seldom()


def _import_in_worker(home: Path | None, logs: OwnLogs, past: PastSession) -> Result:
    return _import(Store(home), logs, past)


def _import(store: Store, logs: OwnLogs, past: PastSession) -> Result:
    info = SessionInfo(past.id, past.host, past.workspace, 0, came_from=past.came_from, imported=Imported(past.size))
    if os.path.isabs(past.workspace):  # A folder of another system would be looked for below the current one.
        repository = Repository(past.workspace)
        info = replace(info, repository=repository.main_top(), work_tree=str(repository.top() or ""))
    transcriber = Transcriber(store, info)
    draft, summary = transcriber.draft, transcriber.draft.summary
    try:
        transcriber.transcribe(logs.replay(past))
        if not (summary.request or summary.anchors or summary.spent.tokens):
            return Result(past)
        began = next(each.ts for each in draft.records if isinstance(each, Event))
        launch = launch_fields(LaunchRecord(transcript=str(past.files[0])))
        info = replace(info, created=began, launch=launch, imported=Imported(past.size, summary.anchors))
        if (folder := draft.save(store, info)) is None:
            return Result(past)
    except Exception as error:  # Whatever is in one log must not cost the others.
        return Result(past, problem=one_line(f"{past.files[0]} was not imported: {error}", 600))
    write_search_cache(folder, info.id, info.workspace, draft.records)
    false_passes = tuple(filter(_is_false_pass, transcriber.claims))
    return Result(past, True, "", summary.last_at, summary.anchors, summary.spent, false_passes, transcriber.unreadable)


def _is_false_pass(claim: CheckedClaim) -> bool:
    is_of_tests = claim.run is not None and claim.run.subject == Subject.TESTS and claim.run.outcome == "failed"
    return is_of_tests and (claim.evidence == "contradicted" or claim.needs_run)
