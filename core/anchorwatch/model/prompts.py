"""Which of a session's prompts still stand, and which words in them are a person's. Only those give leave."""

from collections.abc import Sequence

from msgspec.structs import replace

from anchorwatch.model.event_data import PromptData, WithdrawalData
from anchorwatch.model.timeline_events import Event, EventKind

KINDS = (EventKind.PROMPT, EventKind.SAID, EventKind.WITHDRAWN)
_OPENING, _CLOSING = "<anchorwatch>", "</anchorwatch>"


def as_ours(text: str) -> str:
    """Marks the part of a prompt that no person wrote. It may quote a check, a verifier or the agent."""
    return f"{_OPENING}\n{text}\n{_CLOSING}"


def standing(events: Sequence[Event]) -> list[Event]:
    """Without the withdrawals, and the prompts that they take back."""
    withdrawals = (each for each in events if each.kind == EventKind.WITHDRAWN)
    withdrawn = {key for each in withdrawals for key in WithdrawalData.of(each).keys}
    return [
        each
        for each in events
        if each.kind != EventKind.WITHDRAWN and not (withdrawn and PromptData.of(each).key in withdrawn)
    ]


def persons_words(events: Sequence[Event]) -> list[Event]:
    typed = (each for each in standing(events) if not PromptData.of(each).by_agent)
    return [replace(each, text=without_ours(each.text)) for each in typed]


def without_ours(text: str) -> str:
    """Up to the last closing mark, since what is quoted may hold one."""
    before, _, rest = text.partition(_OPENING)
    return before + (rest.rpartition(_CLOSING)[2] if _CLOSING in rest else "")
