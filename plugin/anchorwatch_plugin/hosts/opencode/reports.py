"""How opencode reports tokens, and errors of the model's service."""

from typing import Annotated

from msgspec import Meta, Struct

from anchorwatch.model.clock import now_ms
from anchorwatch.model.records import Natural
from anchorwatch.model.timeline_events import Failure, FailureKind
from anchorwatch.model.usage import Usage
from anchorwatch_plugin.hosts.failures import kind_of_status

_KINDS: dict[str, FailureKind] = {
    "provider.auth": "auth",
    "provider.quota": "credit",
    "provider.rate-limit": "limit",
    **dict.fromkeys(("provider.internal", "provider.connect", "provider.timeout", "provider.transport"), "outage"),
}


class CacheTokens(Struct, frozen=True):
    read: Natural = 0
    write: Natural = 0


class Tokens(Struct, frozen=True):
    input: Natural = 0
    output: Natural = 0
    reasoning: Natural = 0
    cache: CacheTokens = CacheTokens()

    def as_usage(self, model: str, cost: float | None, agent: str | None = None) -> Usage:
        """opencode gives a cost of 0 for a model whose price it does not know."""
        return Usage(
            model=model,
            input=self.input + self.cache.read + self.cache.write,
            cached=self.cache.read,
            cache_written=self.cache.write,
            output=self.output + self.reasoning,
            cost=cost or None,
            agent=agent,
        )


class ModelError(Struct, frozen=True, rename="camel"):
    type: str = ""
    message: str = ""
    status: int | None = None
    retry_after_ms: Annotated[float, Meta(ge=0, le=2**40)] = 0

    def failure(self) -> Failure:
        kind = _KINDS.get(self.type) or (kind_of_status(self.status) if self.status else "other")
        if self.type.endswith("-limit") or (self.status == 429 and self.retry_after_ms):
            kind = "limit"
        return Failure(kind, self.message, now_ms() + round(self.retry_after_ms) if self.retry_after_ms else 0)
