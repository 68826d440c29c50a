"""How DSH counts the tokens of one answer."""

from msgspec import Struct

from anchorwatch.model.records import Natural
from anchorwatch.model.usage import Usage


class TokenCounts(Struct, frozen=True, rename="camel"):
    input_tokens: Natural
    """Those that the cache had no part in."""
    cache_read_tokens: Natural | None = None
    cache_write_tokens: Natural = 0
    output_tokens: Natural = 0

    @property
    def whole_input(self) -> int:
        return self.input_tokens + (self.cache_read_tokens or 0) + self.cache_write_tokens

    def as_usage(self, model: str) -> Usage:
        cached, written = self.cache_read_tokens or 0, self.cache_write_tokens
        return Usage(
            model=model, input=self.whole_input, cached=cached, cache_written=written, output=self.output_tokens
        )
