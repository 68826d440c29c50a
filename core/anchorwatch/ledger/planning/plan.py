"""The operator's list of items for a workspace. It lives in the store, out of the agent's way."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from anchorwatch.ledger.rounds import projection_cache
from anchorwatch.ledger.rounds.ledger_file import LEDGER
from anchorwatch.ledger.rounds.records import Round
from anchorwatch.model.errors import BadRequest, StoreError
from anchorwatch.model.records import Record
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line
from anchorwatch.store import codec, durable
from anchorwatch.store.locks import Lock
from anchorwatch.store.sessions import Store

_MAX_TEXT = 2000


class PlanItem(Record, frozen=True):
    id: str
    text: str
    check: str = ""

    @property
    def label(self) -> str:
        return f"[{self.id}] {self.text}"


class ItemStatus(NamedTuple):
    item: PlanItem
    verified_by: Round | None


class _Stored(Record, frozen=True, omit_defaults=False, kw_only=True):
    items: tuple[PlanItem, ...]
    next_id: int
    """Ids are never used twice, so that an old round cannot vouch for a new item."""


class Plan:
    def __init__(self, store: Store, workspace: str) -> None:
        self._store, self._workspace = store, workspace
        self.path = store.workspace_dir(workspace) / "plan.json"

    def items(self) -> list[PlanItem]:
        return list(self._read().items)

    def status(self) -> list[ItemStatus]:
        """Each item, with the round of any session in the workspace that verified it as it now stands."""
        items = self.items()
        verified: dict[tuple[str, str], Round] = {}
        for log in self._store.sessions_in(self._workspace) if items else ():
            projection = projection_cache.projection_of((log.dir / LEDGER,))
            with projection_cache.mutex:
                verified |= projection.items
        return [ItemStatus(item, _if_checked(verified.get((item.id, item.text)), item)) for item in items]

    def remaining(self) -> list[PlanItem]:
        return [item for item, verified_by in self.status() if verified_by is None]

    def checks_for(self, item: PlanItem) -> list[str]:
        return [item.check] if item.check else []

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

        def extended(plan: _Stored) -> _Stored:
            new = (PlanItem(str(number), text, check.strip()) for number, text in enumerate(cleaned, plan.next_id))
            return _Stored(items=(*plan.items, *new), next_id=plan.next_id + len(cleaned))

        items = self._change(extended).items
        return list(items[len(items) - len(cleaned) :])

    def edit(self, name: str | int, *, text: str | None = None, check: str | None = None) -> PlanItem:
        """A new text or a new check asks for something else, so the item is open again."""
        old = self.find(name)
        new = PlanItem(
            old.id, old.text if text is None else _clean(text), old.check if check is None else check.strip()
        )
        self._change(lambda plan: replace(plan, items=tuple(new if each.id == old.id else each for each in plan.items)))
        return new

    def remove(self, name: str | int) -> PlanItem:
        item = self.find(name)
        self._change(lambda plan: replace(plan, items=tuple(each for each in plan.items if each.id != item.id)))
        return item

    def clear(self) -> None:
        self._change(lambda plan: replace(plan, items=()))

    def _read(self) -> _Stored:
        try:
            return codec.decode(self.path.read_bytes(), _Stored)
        except FileNotFoundError:
            return _Stored(items=(), next_id=1)
        except (OSError, codec.Damaged) as error:
            raise StoreError(
                f"The plan in {self.path} cannot be read ({error}). No round is lost. Mend the file, or delete it."
            ) from error

    def _change(self, change: Callable[[_Stored], _Stored]) -> _Stored:
        durable.make_folder(self.path.parent)
        with Lock(self.path.with_suffix(".lock"), "the plan").held():
            plan = change(self._read())
            durable.write_file(self.path, codec.encode(plan))
        return plan


def _if_checked(entry: Round | None, item: PlanItem) -> Round | None:
    was_run = entry and any(check.command == mask(item.check) for check in entry.checks)
    return entry if was_run or not item.check else None


def _clean(text: str) -> str:
    if not text.strip() or len(text) > _MAX_TEXT:
        raise BadRequest(f"A plan item needs a text of 1 to {_MAX_TEXT:,} characters. The plan is unchanged.")
    return one_line(mask(text), _MAX_TEXT)
