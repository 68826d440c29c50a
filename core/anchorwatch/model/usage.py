"""Tokens and what they cost."""

from anchorwatch.model.records import Natural, Record


class Usage(Record, frozen=True, kw_only=True):
    """One answer of a model, or one whole run of a verifier."""

    at: Natural = 0
    model: str = ""
    input: Natural = 0
    """The whole prompt, cached tokens included."""
    cached: Natural = 0
    cache_written: Natural = 0
    cache_written_1h: Natural = 0
    """The part of `cache_written` that is kept for an hour, which costs more."""
    output: Natural = 0
    searches: Natural = 0
    is_fast: bool = False
    is_regional: bool = False
    """It was kept within one country, at a premium."""
    window: Natural = 0
    """The size of the model's context, if the host says."""
    cost: float | None = None
    """In US dollars. None: the host did not say, and no price is known."""
    agent: str | None = None
    by_verifier: bool = False


class Spent(Record, frozen=True, kw_only=True):
    """A session's totals."""

    at: Natural = 0
    input: Natural = 0
    cached: Natural = 0
    output: Natural = 0
    known_cost: float = 0
    verifier_cost: float = 0
    """The part of `known_cost` that the host does not count as the session's."""
    unpriced: tuple[str, ...] = ()
    """The models that were used with no known price."""
    context: Natural = 0
    window: Natural = 0
    """With `context`: how full the main agent's context was at its latest request."""

    @property
    def tokens(self) -> int:
        return self.input + self.output

    @property
    def cost(self) -> float | None:
        """None if it is unknown, or if nothing was reported."""
        return None if self.unpriced or not self.tokens else round(self.known_cost, 6)

    @property
    def context_fill(self) -> float | None:
        return round(self.context / self.window, 3) if self.window else None

    def __str__(self) -> str:
        return describe_spending(self.tokens, self.cost)


def count_of_tokens(tokens: int) -> str:
    count = f"{tokens / 1e6:.1f}M" if tokens >= 1e6 else f"{tokens / 1e3:.0f}k" if tokens >= 1e4 else f"{tokens:,}"
    return f"{count} tokens"


def describe_spending(tokens: int, cost: float | None) -> str:
    return f"{count_of_tokens(tokens)}, {'cost unknown' if cost is None else f'${cost:,.2f}'}"
