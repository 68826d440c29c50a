"""`runs/<id>/`: what `anchorwatch run` keeps on disk, so that it can be continued after a kill.

One such run is called a night, since a "run" is also one execution of a test command.
"""

import contextlib
import uuid
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct, field

from anchorwatch.model.errors import BadRequest, NewerFormat, StoreError
from anchorwatch.model.records import Process
from anchorwatch.model.timeline_events import EventKind, NightState
from anchorwatch.store import codec, durable
from anchorwatch.store.names import folder_name
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.processes import is_driving

NIGHT_VARIABLE = "ANCHORWATCH_RUN"
"""In the host's environment, the id of the night that started it."""


class Limits(Struct, rename="camel", kw_only=True):
    seconds: float = 8 * 3600
    restarts: int = 20
    turns: int | None = None
    tokens: int | None = None
    cost: float | None = None


class Attempts(Struct, rename="camel", kw_only=True):
    """How the work on one plan item has gone."""

    fruitless: int = 0
    best: tuple[int, int, int] | None = None
    """The best result of its checks so far."""
    was_verified: bool = False
    is_set_aside: bool = False


class Night(Struct, rename="camel", kw_only=True):
    id: str = field(default_factory=lambda: uuid.uuid4().hex[:12])
    host: str
    workspace: str
    words: list[str] = []
    """For the host's command line, masked."""
    env: dict[str, str] = {}
    task: str = ""
    """Whole, since a plan item's text is cut short."""
    items: dict[str, Attempts] = {}
    """By the plan item's id, in order."""
    limits: Limits = field(default_factory=Limits)
    commits: bool = False
    protect: str = ""
    sessions: list[str] = []
    """The last is the current one."""
    process: Process | None = None
    host_process: Process | None = None
    turn_began: int = 0
    seconds: float = 0
    turns: int = 0
    rounds: int = 0
    restarts: int = 0
    earlier_tokens: int = 0
    earlier_cost: float = 0
    """With `earlier_tokens`: what its first session had spent before the night began."""
    wait_until: int = 0
    has_tried_fresh: bool = False
    set_aside_in_a_row: int = 0
    told_flags: list[str] = []
    committed: dict[str, int] = {}
    """By session, the last anchor whose changes have been committed."""


def night_folder(store: Store, night: str) -> Path:
    return store.home / "runs" / folder_name(night)


def save_night(store: Store, night: Night) -> None:
    durable.make_folder(folder := night_folder(store, night.id))
    durable.write_file(folder / "run.json", codec.encode(night))


def load_night(store: Store, night: str) -> Night | None:
    path = night_folder(store, night) / "run.json"
    try:
        return codec.decode(path.read_bytes(), Night)
    except FileNotFoundError:
        return None
    except (codec.Damaged, NewerFormat) as error:
        raise StoreError(f"{path} cannot be read ({error}). Its sessions are untouched.") from error


@contextlib.contextmanager
def exclusively(folder: Path, what: str) -> Iterator[None]:
    """Keep other runs away from this night or session, for as long as this process lives."""
    import filelock  # Slow to load, as psutil is, and `status` reads this module.

    lock = filelock.FileLock(folder / "run.lock", mode=0o600, thread_local=False)
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        raise BadRequest(f"Another `anchorwatch run` is at work on {what}. Nothing was started.") from None
    try:
        yield
    finally:
        lock.release()


def state_at_start(store: Store, night_id: str, owner: Process) -> NightState | None:
    """For a session that is starting. None unless the night's own host, and not a program run by it, owns it."""
    import psutil

    with contextlib.suppress(StoreError, psutil.Error):
        night = load_night(store, night_id) if night_id else None
        if night and night.host_process and night.host_process.pid in (owner.pid, psutil.Process(owner.pid).ppid()):
            return NightState(night.id, "working", night.process)
    return None


def record_state(log: SessionLog, state: NightState) -> None:
    log.record(EventKind.NIGHT, state.detail, data=state)


def record_commit(log: SessionLog, text: str) -> None:
    """The new HEAD is the night's own doing, and no news to the agent."""
    log.record(EventKind.NOTICE, text, head=Repository(log.workspace).head())


def request_stop(log: SessionLog) -> bool:
    """Ask the run that drives this session to stop. False if there is none."""
    if (state := log.summary().night) is None or not is_driving(state):
        return False
    durable.write_file(night_folder(log.store, state.id) / "stop", b"")
    return True
