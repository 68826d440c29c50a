"""Recording tokens by turn and epoch, and pricing them where the host does not."""

import contextlib
import functools
import operator
import re
from collections import Counter
from decimal import Decimal
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from anchorwatch.model.clock import now_ms
from anchorwatch.model.summary import Summary
from anchorwatch.model.usage import Spent, Usage
from anchorwatch.store.sessions import SessionLog
from anchorwatch.store.usage_file import UsageLine

if TYPE_CHECKING:
    from genai_prices.types import ModelPrice

_PRICES_KEPT_MS = 60_000  # Some depend on the time of day.
_COUNTED = ("cache_read_tokens", "cache_write_tokens", "cache_write_1h_tokens", "output_tokens", "web_searches")
_REGIONAL_PREMIUM = 0.1
_RESOLD_CLAUDE = re.compile(r"anthropic[./](claude-.+?)(?:-v\d+)?(?::\w+)*$")


class _Listing(NamedTuple):
    prices: "ModelPrice"
    window: int
    tiers: list[int]
    """The sizes of prompt above which some price changes."""


def priced(usage: Usage) -> Usage:
    """With its cost and its window filled in from the price table, where the host left them out."""
    key = usage.model, usage.is_fast, now_ms() // _PRICES_KEPT_MS
    if (listing := _listing(*key)) is None:
        return usage
    cost = usage.cost
    if cost is None:
        tier = max((start for start in listing.tiers if usage.input > start), default=0)
        kept_long = min(usage.cache_written_1h, usage.cache_written)
        fresh = usage.input - usage.cached - usage.cache_written
        counts = fresh, usage.cached, usage.cache_written - kept_long, kept_long, usage.output
        *rates, for_a_search, for_the_request = _rates(*key, tier)
        for_tokens = sum(map(operator.mul, counts, rates)) * (1 + _REGIONAL_PREMIUM * usage.is_regional)
        cost = round(for_tokens + usage.searches * for_a_search + for_the_request, 12) if fresh >= 0 else None
    return replace(usage, cost=cost, window=usage.window or listing.window)


@functools.lru_cache
def _listing(model: str, is_fast: bool, _period: int) -> _Listing | None:
    import genai_prices  # It takes a quarter of a second to load.

    terms = {"speed": "fast"} if is_fast else None
    for name, provider in _listings_of(re.sub(r"\[\w+\]$", "", model)):
        with contextlib.suppress(LookupError, ValueError):
            found = genai_prices.calc_price(genai_prices.Usage(), name, provider_id=provider, price_context=terms)
            tiers = [tier.start for each in vars(found.model_price).values() for tier in getattr(each, "tiers", ())]
            return _Listing(found.model_price, found.model.context_window or 0, tiers)
    return None


@functools.lru_cache
def _rates(model: str, is_fast: bool, period: int, tier: int) -> list[float]:
    """What one more of each kind costs, then any fee. The table is too slow to ask about each line of an import."""
    import genai_prices

    listing = _listing(model, is_fast, period)
    assert listing is not None

    def cost(*more: str) -> Decimal:
        counts = Counter({"input_tokens": tier + 1, **dict.fromkeys(_COUNTED, 0)})
        counts.update(more)
        return listing.prices.calc_price(genai_prices.Usage(**counts))["total_price"]

    written = "input_tokens", "cache_write_tokens"
    kinds = [("input_tokens",), ("input_tokens", "cache_read_tokens"), written, (*written, "cache_write_1h_tokens")]
    rates = [cost(*each) - cost() for each in (*kinds, ("output_tokens",), ("web_searches",))]
    return [*map(float, rates), float(cost() - (tier + 1) * rates[0])]


def _listings_of(model: str) -> list[tuple[str, str | None]]:
    """Where the table may have it, the best first. Claude Code counts a resold model at its maker's price."""
    makers = [(found[1], None)] if (found := _RESOLD_CLAUDE.search(model)) else []
    return [*makers, (model, None), (model, "openrouter"), (model.rpartition("/")[2], "aws")]


def with_usage(before: Spent, usage: Usage) -> Spent:
    is_main = usage.agent is None and not usage.by_verifier and usage.input > 0
    unpriced = [usage.model or "an unnamed model"] if usage.cost is None else []
    return Spent(
        at=max(before.at, usage.at),
        input=before.input + usage.input,
        cached=before.cached + usage.cached,
        output=before.output + usage.output,
        known_cost=before.known_cost + (usage.cost or 0),
        verifier_cost=before.verifier_cost + (usage.cost or 0) * usage.by_verifier,
        unpriced=tuple(dict.fromkeys((*before.unpriced, *unpriced))),
        context=usage.input if is_main else before.context,
        window=usage.window if is_main else before.window,
    )


def with_hosts_total(before: Spent, total: Usage) -> tuple[Usage, Spent] | None:
    """What the host's own figures for the whole session add. They count requests that it logs nowhere, too."""
    cost = (total.cost or 0) - (before.known_cost - before.verifier_cost)
    more = Usage(
        at=before.at or total.at,
        input=max(0, total.input - before.input),
        cached=max(0, total.cached - before.cached),
        output=max(0, total.output - before.output),
        cost=cost if cost > 1e-6 else 0,
    )
    if not (more.cost or more.input or more.output):
        return None
    unpriced = () if more.cost else before.unpriced
    return more, replace(with_usage(before, more), unpriced=unpriced, context=before.context, window=before.window)


def usage_line(summary: Summary, usage: Usage, spent: Spent) -> UsageLine:
    turn = max(1, summary.turns + (summary.phase in ("working", "waiting")))
    return UsageLine(turn=turn, epoch=summary.epoch, usage=usage, spent=spent)


def record_usage(log: SessionLog, usage: Usage) -> None:
    usage = priced(replace(usage, at=usage.at or now_ms()))
    with log.lock():
        _append(log, usage, with_usage(log.usage.spent(), usage))


def record_hosts_total(log: SessionLog, cost: float) -> None:
    with log.lock():
        if more := with_hosts_total(log.usage.spent(), Usage(cost=cost)):
            _append(log, *more)


def _append(log: SessionLog, usage: Usage, spent: Spent) -> None:
    log.usage.append(usage_line(log.summary(), usage, spent))
    log.publish()
