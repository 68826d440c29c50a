"""A plan as its file has it, before its items have ids."""

from dataclasses import dataclass, field


@dataclass(kw_only=True)
class Draft:
    text: str
    key: str = ""
    """Finds the item again in another version of the file."""
    details: str = ""
    check: str = ""
    is_done: bool = False
    names: list[str] = field(default_factory=list)
    """What the file calls it, such as `T012` or `2.1`."""
    needs: list[str] = field(default_factory=list)
    """The names of the items that it depends on."""
    wave: int = 0
    """Items of different waves are not worked on side by side."""


@dataclass(frozen=True)
class PlanFile:
    drafts: list[Draft]
    title: str = ""
    context: str = ""
    """All that is no item."""

    @property
    def open(self) -> list[Draft]:
        return [draft for draft in self.drafts if not draft.is_done]

    def after(self, draft: Draft) -> list[Draft]:
        """The open items that this one depends on."""
        return [each for each in self.open if each is not draft and not set(each.names).isdisjoint(draft.needs)]
