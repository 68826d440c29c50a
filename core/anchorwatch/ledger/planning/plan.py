"""A list of items to be done: a workspace's, or a run's. It lives in the store, out of the agent's way."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from anchorwatch.ledger.planning.drafts import Draft, PlanFile
from anchorwatch.ledger.rounds import projection_cache
from anchorwatch.ledger.rounds.ledger_file import LEDGER
from anchorwatch.ledger.rounds.projection import Projection
from anchorwatch.ledger.rounds.records import Round
from anchorwatch.model.errors import BadRequest, StoreError
from anchorwatch.model.evidence import Counts
from anchorwatch.model.records import Record
from anchorwatch.model.secrets import mask
from anchorwatch.model.summary import Summary
from anchorwatch.model.text import one_line
from anchorwatch.store import codec, durable
from anchorwatch.store.locks import Lock
from anchorwatch.store.sessions import SessionLog, Store

_MAX_TEXT = 2000


class PlanItem(Record, frozen=True):
    id: str
    text: str
    check: str = ""
    details: str = ""
    after: tuple[str, ...] = ()
    """The ids of the items that it depends on."""
    wave: int = 0
    key: str = ""
    """With `wave`: as its draft had them."""

    @property
    def label(self) -> str:
        return f"[{self.id}] {self.text}"


class ItemStatus(NamedTuple):
    item: PlanItem
    verified_by: Round | None


class _Mark(Record, frozen=True):
    session: str
    round: int


class Contents(Record, frozen=True, omit_defaults=False, kw_only=True):
    """plan.json"""

    items: tuple[PlanItem, ...] = ()
    next_id: int = 1
    """Ids are never used twice, so that an old round cannot vouch for a new item."""
    context: str = ""
    """What the plan's file says besides its items. It holds for all of them."""
    checks: tuple[str, ...] = ()
    """For every item."""
    starting_counts: dict[str, Counts] = {}
    """By check, from before any work was done."""
    delivered: dict[str, _Mark] = {}
    """By item, the round with which a run finished it."""

    def with_file(self, file: PlanFile) -> "Contents":
        """With the file's context, and those of its open items that are new."""
        known = {(item.text, item.key): item.id for item in self.items}
        ids = {draft.key: known.get((_text_of(draft), mask(draft.key))) for draft in file.open}
        ids |= {draft.key: known.get((_text_of(draft), "")) for draft in file.open if not ids[draft.key]}
        new = [draft for draft in file.open if not ids[draft.key]]
        ids |= {draft.key: str(number) for number, draft in enumerate(new, self.next_id)}
        items = [
            PlanItem(
                id=str(ids[draft.key]),
                text=_text_of(draft),
                check=draft.check,
                details=mask(draft.details if len(draft.text) <= _MAX_TEXT else f"{draft.text}\n\n{draft.details}"),
                after=tuple(str(ids[each.key]) for each in file.after(draft)) if draft.needs else (),
                wave=draft.wave,
                key=mask(draft.key),
            )
            for draft in new
        ]
        context = mask(file.context) or self.context
        return replace(self, items=(*self.items, *items), next_id=self.next_id + len(new), context=context)

    def checks_for(self, item: PlanItem) -> list[str]:
        return [check for check in dict.fromkeys((*self.checks, item.check)) if check]


class Plan:
    def __init__(self, store: Store, workspace: str, run: str = "") -> None:
        """A run has a plan of its own. The workspace's is for sessions that are started by hand."""
        self._store, self._workspace, self.is_a_runs = store, workspace, bool(run)
        self.path = (store.run_dir(run) if run else store.workspace_dir(workspace)) / "plan.json"

    @classmethod
    def of(cls, log: SessionLog) -> "Plan":
        return cls(log.store, log.workspace, log.info.run)

    def items(self) -> list[PlanItem]:
        return list(self.read().items)

    def status(self) -> list[ItemStatus]:
        """Each item, with the round that verified it as it now stands. Under a run, that is the run's to say."""
        contents = self.read()
        verified: dict[tuple[str, str], Round] = {}
        for log in self._store.sessions_in(self._workspace) if contents.items and not self.is_a_runs else ():
            if not log.info.run:
                projection = _rounds_of(log)
                with projection_cache.mutex:
                    verified |= projection.items
        return [
            ItemStatus(item, self._marked(contents, item) or _if_checked(verified.get((item.id, item.text)), item))
            for item in contents.items
        ]

    def status_for(self, summary: Summary) -> list[ItemStatus]:
        """Nothing for a session that was over before the plan was written."""
        return [] if not self.is_a_runs and is_later_plan(self.edited(), summary) else self.status()

    def edited(self) -> int:
        return self.path.stat().st_mtime_ns // 1_000_000 if self.path.exists() else 0

    def remaining(self) -> list[PlanItem]:
        return [item for item, verified_by in self.status() if verified_by is None]

    def checks_for(self, item: PlanItem) -> list[str]:
        return self.read().checks_for(item)

    def find(self, name: str | int) -> PlanItem:
        """The item with this id or this text."""
        items, wanted = self.items(), str(name).strip()
        by_id = [item for item in items if item.id == wanted.strip("#[]")]
        if found := by_id or [
            item for item in items if wanted.casefold() in (item.text.casefold(), item.label.casefold())
        ]:
            return found[0]
        known = "; ".join(one_line(item.label, 60) for item in items[:20])
        advice = f"Its items are: {known}." if items else "The plan is empty, so leave the item out."
        raise BadRequest(f"The plan has no item {one_line(wanted, 60)!r}. {advice} Nothing was changed.")

    def add(self, text: str, check: str = "") -> PlanItem:
        return self.extend([text], check)[0]

    def extend(self, texts: Sequence[str], check: str = "") -> list[PlanItem]:
        cleaned = [_clean(text) for text in texts]

        def extended(plan: Contents) -> Contents:
            new = (PlanItem(str(number), text, check.strip()) for number, text in enumerate(cleaned, plan.next_id))
            return replace(plan, items=(*plan.items, *new), next_id=plan.next_id + len(cleaned))

        items = self.change(extended).items
        return list(items[len(items) - len(cleaned) :])

    def edit(self, name: str | int, *, text: str | None = None, check: str | None = None) -> PlanItem:
        """A new text or a new check asks for something else, so the item is open again."""
        old = self.find(name)
        new = replace(old, text=old.text if text is None else _clean(text))
        new = replace(new, check=old.check if check is None else check.strip())

        def edited(plan: Contents) -> Contents:
            items = tuple(new if each.id == old.id else each for each in plan.items)
            delivered = {name: mark for name, mark in plan.delivered.items() if name != old.id or new == old}
            return replace(plan, items=items, delivered=delivered)

        self.change(edited)
        return new

    def mark_delivered(self, rounds: Mapping[PlanItem, tuple[str, int] | None]) -> None:
        """Each is a session and its round. An item that has been edited since gets no mark."""
        items = self.items()
        marks = {item.id: _Mark(*found) for item, found in rounds.items() if found and item in items}
        if marks:
            self.change(lambda plan: replace(plan, delivered=plan.delivered | marks))

    def remove(self, name: str | int) -> PlanItem:
        item = self.find(name)
        self.change(lambda plan: replace(plan, items=tuple(each for each in plan.items if each.id != item.id)))
        return item

    def clear(self) -> None:
        self.change(lambda plan: replace(plan, items=(), context="", delivered={}))

    def _marked(self, contents: Contents, item: PlanItem) -> Round | None:
        mark = contents.delivered.get(item.id)
        log = self._store.find(mark.session) if mark else None
        return _rounds_of(log).rounds.get(mark.round) if mark and log else None

    def read(self) -> Contents:
        try:
            return codec.decode(self.path.read_bytes(), Contents)
        except FileNotFoundError:
            return Contents()
        except (OSError, codec.Damaged) as error:
            raise StoreError(
                f"The plan in {self.path} cannot be read ({error}). No round is lost. Mend the file, or delete it."
            ) from error

    def change(self, how: Callable[[Contents], Contents]) -> Contents:
        durable.make_folder(self.path.parent)
        with Lock(self.path.with_suffix(".lock"), "the plan").held():
            plan = how(self.read())
            durable.write_file(self.path, codec.encode(plan))
        return plan


def is_later_plan(edited: int, summary: Summary) -> bool:
    return summary.phase == "ended" and not summary.verified and summary.last_at < edited


def _rounds_of(log: SessionLog) -> Projection:
    return projection_cache.projection_of((log.dir / LEDGER,))


def _text_of(draft: Draft) -> str:
    return one_line(mask(draft.text), _MAX_TEXT)


def _if_checked(entry: Round | None, item: PlanItem) -> Round | None:
    was_run = entry and any(check.command == mask(item.check) for check in entry.checks)
    return entry if was_run or not item.check else None


def _clean(text: str) -> str:
    if not text.strip() or len(text) > _MAX_TEXT:
        raise BadRequest(f"A plan item needs a text of 1 to {_MAX_TEXT:,} characters. The plan is unchanged.")
    return one_line(mask(text), _MAX_TEXT)
