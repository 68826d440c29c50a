"""Recording tokens by turn and epoch, and pricing them where the host does not."""

import contextlib
import re

from msgspec.structs import replace

from anchorwatch.model.clock import now_ms
from anchorwatch.model.summary import Summary
from anchorwatch.model.usage import Spent, Usage
from anchorwatch.store.sessions import SessionLog
from anchorwatch.store.usage_file import UsageLine

_REGIONAL_PREMIUM = 0.1
_RESOLD_CLAUDE = re.compile(r"anthropic[./](claude-.+?)(?:-v\d+)?(?::\w+)*$")


def priced(usage: Usage) -> Usage:
    """With its cost and its window filled in from the price table, where the host left them out."""
    import genai_prices  # It takes a quarter of a second to load.

    counts = genai_prices.Usage(
        input_tokens=usage.input,
        cache_read_tokens=usage.cached,
        cache_write_tokens=usage.cache_written,
        cache_write_1h_tokens=min(usage.cache_written_1h, usage.cache_written),
        output_tokens=usage.output,
        web_searches=usage.searches,
    )
    terms = {"speed": "fast"} if usage.is_fast else None
    for name, provider in _listings_of(re.sub(r"\[\w+\]$", "", usage.model)):
        with contextlib.suppress(LookupError, ValueError):
            price = genai_prices.calc_price(counts, name, provider_id=provider, price_context=terms)
            premium = float(price.input_price + price.output_price) * _REGIONAL_PREMIUM if usage.is_regional else 0
            cost = float(price.total_price) + premium if usage.cost is None else usage.cost
            return replace(usage, cost=cost, window=usage.window or price.model.context_window or 0)
    return usage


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


def with_hosts_total(before: Spent, cost: float) -> tuple[Usage, Spent] | None:
    """The host's own figure for the whole session. It also counts requests that it logs nowhere, such as for titles."""
    if (more := cost - (before.known_cost - before.verifier_cost)) <= 1e-6:
        return None
    return Usage(at=before.at, cost=more), replace(before, known_cost=before.known_cost + more, unpriced=())


def usage_line(summary: Summary, usage: Usage, spent: Spent) -> UsageLine:
    turn = max(1, summary.turns + (summary.phase in ("working", "waiting")))
    return UsageLine(turn=turn, epoch=summary.epoch, usage=usage, spent=spent)


def record_usage(log: SessionLog, usage: Usage) -> None:
    usage = priced(replace(usage, at=usage.at or now_ms()))
    with log.lock():
        _append(log, usage, with_usage(log.usage.spent(), usage))


def record_hosts_total(log: SessionLog, cost: float) -> None:
    with log.lock():
        if more := with_hosts_total(log.usage.spent(), cost):
            _append(log, *more)


def _append(log: SessionLog, usage: Usage, spent: Spent) -> None:
    log.usage.append(usage_line(log.summary(), usage, spent))
    log.publish()
