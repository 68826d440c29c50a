"""How a session stands, as workers read it."""

import contextlib
from typing import NamedTuple

from anchorwatch.history.lost_work import LostWork, lost_work
from anchorwatch.ledger import Ledger, Running, Tally, read_run
from anchorwatch.model.clock import now_ms
from anchorwatch.model.settings.schema import Settings
from anchorwatch.model.summary import Summary
from anchorwatch.monitor.attention import Attention, assess
from anchorwatch.monitor.attention.surveying import plan_progress
from anchorwatch.session import adoption, epochs
from anchorwatch.store.foreign import ForeignFolder
from anchorwatch.store.index import Progress
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.tmux import Pane, pane_of
from anchorwatch_app.views.morning import Morning, read_morning

Subject = SessionLog | ForeignFolder


class Standing(NamedTuple):
    """Cheap enough to read on every change, and once a second."""

    summary: Summary
    attention: Attention
    running: tuple[Running, ...] = ()
    ledger_stamp: tuple[int, ...] = ()
    """Of the one file that can change without the timeline changing: the plan, or a foreign ledger."""
    lost: tuple[LostWork, ...] = ()
    """As it stood when the timeline last changed."""
    pane: Pane | None = None

    @property
    def version(self) -> object:
        return self.summary.revision, self.summary.rows, self.attention.live, self.running, self.ledger_stamp


class Figures(NamedTuple):
    """What takes longer to find out, and may lag a second."""

    tally: Tally = Tally(0, 0, 0, 0)
    state: str = ""
    """The adoption state."""
    successor: str = ""
    open_items: int = 0
    """Of the plan, those that this session owes."""
    gate: str | None = None
    barren_epochs: int = 0
    warnings: tuple[str, ...] = ()
    morning: Morning | None = None


def read_standing(subject: Subject, open_items: int, progress: Progress, earlier: Standing | None) -> Standing:
    summary, settings, running = subject.summary(progress), Settings(), []
    if isinstance(subject, SessionLog):
        settings = subject.settings()
        ledger = Ledger(subject)
        watched, running = ledger.plan.path, ledger.running() if summary.verifying else []
    else:
        watched = subject.dir / "ledger.jsonl"
    stamp: tuple[int, ...] = ()
    with contextlib.suppress(OSError):
        status = watched.stat()
        stamp = status.st_mtime_ns, status.st_size
    if earlier and earlier.summary.rows == summary.rows:
        lost = earlier.lost
    else:
        lost = tuple(lost_work(subject)) if isinstance(subject, SessionLog) and summary.lost else ()
    attention = assess(summary, settings, now_ms(), open_items=open_items)
    if earlier and earlier.summary.info == summary.info and attention.live:
        pane = earlier.pane
    else:
        pane = pane_of(summary.info.owner) if summary.info and attention.live else None
    return Standing(summary, attention, tuple(running), stamp, lost, pane)


def read_figures(subject: Subject, attention: Attention) -> Figures:
    if isinstance(subject, ForeignFolder):
        rounds = read_run(subject.run)[1] if subject.run else []
        verified = sum(each.progress for each in rounds)
        return Figures(Tally(verified, len(rounds) - verified, 0, 0), warnings=tuple(subject.warnings()))
    successor = adoption.successor_of(subject)
    return Figures(
        Ledger(subject).tally(),
        adoption.session_state(subject),
        successor.id if successor else "",
        _open_items(subject),
        epochs.current_gate(subject),
        epochs.epochs_without_progress(subject),
        morning=read_morning(subject, attention),
    )


def _open_items(log: SessionLog) -> int:
    summary, store = log.summary(), log.store
    others = filter(None, (store.published(each.dir.name) for each in store.sessions_in(log.workspace)))
    is_latest = all(each.last_at <= summary.last_at for each in others)
    return plan_progress(store, log.workspace).owed_by(summary, is_latest=is_latest)
