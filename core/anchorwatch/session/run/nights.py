"""`runs/<id>/`: what `anchorwatch run` keeps on disk, so that it can be continued after a kill.

One such run is called a night, since a "run" is also one execution of a test command.
"""

import contextlib
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from anchorwatch.ledger.planning.plan import Contents, Plan
from anchorwatch.model.errors import BadRequest, NewerFormat, StoreError
from anchorwatch.model.progress import REVIEWED
from anchorwatch.model.records import Process
from anchorwatch.model.timeline_events import EventKind, NightState
from anchorwatch.store import codec, durable
from anchorwatch.store.sessions import SessionLog, Store

NIGHT_VARIABLE = "ANCHORWATCH_RUN"
"""In the host's environment, the id of the night that started it."""


class Limits(Struct, rename="camel", kw_only=True):
    seconds: float = 8 * 3600
    restarts: int = 20
    turns: int | None = None
    tokens: int | None = None
    cost: float | None = None


class Span(NamedTuple):
    """A session's anchors after one, and up to another."""

    session: str
    after: int
    last: int


class Attempts(Struct, rename="camel", kw_only=True):
    """How the work on one plan item has gone."""

    fruitless: int = 0
    best: tuple[int, int, int] | None = None
    """The best result of its checks so far."""
    lane: int | None = None
    """Where it was last worked on."""
    awaits_round: bool = False
    """The agent has stopped, and nothing has been found against its work."""
    summary: str = ""
    """The agent's last message about it."""
    news: str = ""
    """For the agent's next turn on it."""
    is_set_aside: bool = False
    reason: str = ""
    question: str = ""
    answers: list[str] = []
    shelf: str = ""
    """The command or the branch by which its unfinished work can be had."""
    shelved: str = ""
    """The commit that we put on that branch."""
    parked: str = ""
    """In a worktree: the commit with its work, as it was when it last made way."""
    conflicts: list[str] = []
    """The files into which we have put conflict markers."""
    merges: str = ""
    """The operator's commit that this item is to merge."""
    spans: list[Span] = []
    """With no worktree: the actions that worked on it."""
    verified_by: tuple[str, int] | None = None
    """The session and the round."""
    commit: str = ""
    left_out: dict[str, str] = {}
    """The agent's files that are not in its commit, each with the reason."""


class Lane(Struct, rename="camel", kw_only=True):
    """One of the jobs: a folder in which one host works at a time."""

    workspace: str
    session: str = ""
    item: str = ""
    """Whose unfinished work lies there."""
    is_clearing: bool = False
    """That work is being shelved."""
    host_process: Process | None = None
    turn_began: int = 0
    interruption: str = ""
    """What cut the last turn on that item short, if anything did."""
    base: str = ""
    """In a worktree: the verified commit from which that work began. Empty until the worktree is ready."""
    kept: str = ""
    """A tree that is committed or shelved, so that files which still amount to it may go."""


class Night(Struct, rename="camel", kw_only=True):
    id: str = field(default_factory=lambda: uuid.uuid4().hex[:12])
    host: str
    workspace: str
    """That of the first lane."""
    words: list[str] = []
    """For the host's command line, masked."""
    env: dict[str, str] = {}
    toolchain: dict[str, str] = {}
    """PATH and its like, as they were when it began."""
    task: str = ""
    """Whole, since a plan item's text is cut short."""
    title: str = ""
    plan_file: str = ""
    """From the repository's top, if its items are to be ticked."""
    has_workspaces_items: bool = False
    items: dict[str, Attempts] = {}
    """By the plan item's id, in order."""
    limits: Limits = field(default_factory=Limits)
    commits: bool = False
    protect: str = ""
    jobs: int = 1
    lanes: list[Lane] = []
    sessions: list[str] = []
    """Of all lanes, oldest first."""
    process: Process | None = None
    outcome: str = ""
    """Empty while it runs, and after a kill."""
    tried: list[str] = []
    """The checks that are known to start."""

    origin: str = ""
    """With a worktree: the operator's own workspace."""
    branch: str = ""
    start: str = ""
    tip: str = ""
    """With `start`: the operator's commit, and the latest verified one."""
    landed: str = ""
    """The tip that was last landed."""
    is_discarded: bool = False
    """The operator has removed its worktrees, and not carried it on since."""
    setup: str = ""
    brought: list[str] = []
    """The operator's ignored files and folders that a fresh checkout is given."""
    products: list[str] = []
    """The files that the checks and the set-up make, which git does not ignore."""
    dependencies_from: int = 0
    """The lane whose dependencies the tip was verified with."""

    seconds: float = 0
    seconds_before: float = 0
    """What had been used when the limit on time was last given anew."""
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
    assigned: dict[str, int] = field(default_factory=dict, name="committed")
    """With no worktree: by session, the last anchor that has been put down to an item."""
    uncommitted: list[Span] = []
    """Verified work, and work from before the night, that the next commit takes."""
    commit_problem: str = ""

    @property
    def home(self) -> str:
        """The operator's workspace."""
        return self.origin or self.workspace

    @property
    def awaits_landing(self) -> bool:
        return self.tip not in (self.start, self.landed) and not self.is_discarded

    @property
    def proof(self) -> str:
        """The word for an item that is done."""
        return "verified" if self.tried else REVIEWED

    @property
    def outcome_in_words(self) -> str:
        if self.outcome == "no-progress" and self.questions:
            return "asking"
        return "reviewed" if self.outcome == "verified" and not self.tried else self.outcome

    @property
    def questions(self) -> dict[str, str]:
        """Those that wait for an answer, by item."""
        return {name: each.question for name, each in self.items.items() if each.question}

    def state(self, stage: str, detail: str = "", *, until: int = 0, continues: str = "") -> NightState:
        question = next(iter(self.questions.values()), "")
        state = NightState(self.id, stage, self.process, until, self.outcome, detail, question, self.title, continues)
        return replace(state, outcome_in_words=self.outcome_in_words)


class _FirstFormat(Struct, rename="camel"):
    """A run.json with no lanes has these at its top, and its items are in the workspace's plan."""

    host_process: Process | None = None
    turn_began: int = 0


def plan_of(store: Store, night: Night) -> Plan:
    return Plan(store, night.home, night.id)


def save_night(store: Store, night: Night) -> None:
    durable.make_folder(folder := store.run_dir(night.id))
    durable.write_file(folder / "run.json", codec.encode(night))


def load_night(store: Store, name: str) -> Night | None:
    path = store.run_dir(name) / "run.json"
    try:
        content = path.read_bytes()
        night = codec.decode(content, Night)
        if not night.lanes:
            old, session = codec.decode(content, _FirstFormat), "".join(night.sessions[-1:])
            lane = Lane(workspace=night.workspace, session=session, host_process=old.host_process)
            lane.turn_began, night.lanes = old.turn_began, [lane]
    except FileNotFoundError:
        return None
    except (codec.Damaged, NewerFormat) as error:
        raise StoreError(f"{path} cannot be read ({error}). Its sessions are untouched.") from error
    return night


def all_nights(store: Store) -> Iterator[Night]:
    """Those that can be read."""
    for path in (store.home / "runs").glob("*/run.json"):
        with contextlib.suppress(StoreError):
            if night := load_night(store, path.parent.name):
                yield night


def night_of(log: SessionLog) -> Night | None:
    name = log.info.run or (state.id if (state := log.summary().night) else "")
    return load_night(log.store, name) if name else None


def contents_of(store: Store, night: Night) -> Contents:
    """Its plan. One of the first format also learns here which of its items are verified."""
    if (own := plan_of(store, night)).path.exists():
        return own.read()
    shared = Plan(store, night.workspace)
    status = [each for each in shared.status() if each.item.id in night.items]
    night.items = {item.id: night.items[item.id] for item, _ in status}
    night.has_workspaces_items = True
    for item, entry in status:
        night.items[item.id].verified_by = (entry.session, entry.round) if entry else None
    return Contents(items=tuple(item for item, _ in status), next_id=shared.read().next_id)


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
        for lane in night.lanes if night else ():
            if night and lane.host_process and lane.host_process.pid in (owner.pid, psutil.Process(owner.pid).ppid()):
                return night.state("working", continues=lane.session)
    return None


def record_state(log: SessionLog, state: NightState) -> None:
    log.record(EventKind.NIGHT, state.detail, data=state)
