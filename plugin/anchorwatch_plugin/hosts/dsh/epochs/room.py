"""How long a handoff may be, so that it never brings on the next compaction."""

from typing import Any

from msgspec import Struct

ADDED_HANDOFF_BYTES = 32_000
"""The most that is added to what DSH keeps, however large the window."""

# DSH counts four characters to a token. Three bytes is safe for that, and close to the truth for CJK text.
_BYTES_PER_TOKEN = 3
_CHARS_PER_TOKEN = 4
_SMALLEST_ALONE = 2_000
_SMALLEST_AFTER_OVERFLOW = 8_000


class Room(Struct, frozen=True, rename="camel"):
    """DSH's own figures, as the bridge found them."""

    request: dict[str, Any] = {}
    policy: dict[str, Any] = {}
    window: int | None = None
    tool_chars: int = 0
    tokens_before: int | None = None
    tokens_kept: int = 0

    @property
    def model(self) -> str:
        return str(self.request.get("model", ""))

    def setting(self, name: str) -> Any:
        route = self.request.get("provider"), self.model
        for policy in self.policy.get("modelPolicies", ()):
            if (policy.get("provider"), policy.get("model")) == route and name in policy:
                return policy[name]
        return self.policy.get(name)

    @property
    def threshold(self) -> int | None:
        """The tokens at which DSH compacts. Where its settings leave no room, it waits for an overflow."""
        if not self.window:
            return None
        usable = self.window - self.request.get("maxTokens", 0)
        tokens = min(
            self.window * (self.setting("thresholdRatio") or 1), usable - (self.setting("headroomTokens") or 0)
        )
        return int(next(each for each in (tokens, usable, self.window) if each > 0))

    def budget(self, trigger: str, *, alone: bool) -> int:
        """Half of what is free, in bytes. `alone`: the handoff takes the place of all that DSH kept."""
        taken = self.tool_chars // _CHARS_PER_TOKEN + (0 if alone else self.tokens_kept)

        def half_of_room_below(tokens: int) -> int:
            return max(0, tokens - taken) // 2 * _BYTES_PER_TOKEN

        limits = [] if alone else [ADDED_HANDOFF_BYTES]
        if self.threshold:
            limits.append(half_of_room_below(self.threshold))
        if trigger == "overflow" and self.tokens_before:  # The real window is smaller than DSH believes.
            limits.append(max(half_of_room_below(self.tokens_before), _SMALLEST_AFTER_OVERFLOW))
        budget = min(limits, default=ADDED_HANDOFF_BYTES + self.tokens_kept * _CHARS_PER_TOKEN)
        return max(budget, _SMALLEST_ALONE) if alone else budget

    def conditions(self) -> dict[str, str]:
        """What has to be equal for two sessions to be compared."""
        found = {
            "compaction threshold": self.threshold,
            "retained tail": self.setting("retainTokens") or self.setting("retainRatio"),
            "reasoning effort": self.request.get("reasoningEffort"),
        }
        return {name: str(value) for name, value in found.items() if value is not None}
