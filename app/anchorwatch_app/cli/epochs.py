"""`anchorwatch epochs`."""

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated

import msgspec
from cyclopts import Parameter
from rich import box
from rich.table import Table
from rich.text import Text

from anchorwatch.model.errors import BadRequest
from anchorwatch.model.text import one_line, plural
from anchorwatch.session.epochs import (
    CAVEAT,
    STUCK_AFTER,
    Arm,
    Comparison,
    EpochFigures,
    SessionEpochs,
    Traits,
    cache_share,
    compare_arms,
    epochs_csv,
    epochs_without_progress,
    measure_epochs,
    sent_handoff,
)
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch_app.cli.flags import Json
from anchorwatch_app.cli.output import print_json, say, terminal

_UNKNOWN = "-"


def epochs(
    *sessions: str,
    json: Json = False,
    csv: Annotated[bool, Parameter(negative="")] = False,
    handoff: int | None = None,
    agent: str | None = None,
) -> None:
    """Measure the epochs of sessions. With several sessions, set their arms side by side.

    Parameters
    ----------
    sessions
        Ids, or unique prefixes of them.
    csv
        Print CSV, one row for each epoch.
    handoff
        Print the handoff that began this epoch, as it was sent.
    agent
        With --handoff: the id of a subagent.
    """
    if csv and (json or handoff is not None):
        raise BadRequest("--csv goes with neither --json nor --handoff. Choose one.")
    if agent is not None and handoff is None:
        raise BadRequest("--agent says whose handoff to print, so it needs --handoff EPOCH.")
    store = Store()
    logs = list({log.id: log for log in map(store.session, sessions or [""])}.values())
    if handoff is not None:
        _print_handoff(logs, handoff, agent, json)
        return
    measured = [measure_epochs(log) for log in logs]
    comparison = compare_arms(measured)
    if json:
        print_json({"sessions": measured, **msgspec.to_builtins(comparison), "caveat": CAVEAT})
        return
    if csv:
        sys.stdout.buffer.write(epochs_csv(measured).encode())
    else:
        for log, session in zip(logs, measured, strict=True):
            _print_session(log, session)
        if len(measured) > 1:
            say("Arms, over the epochs that follow a compaction", "bold")
            terminal().print(arms_table(comparison))
        if len(measured) > 1 or any(map(_has_reasoning, measured[0].epochs)):
            say(CAVEAT, "dim")
    for warning in (*(each for session in measured for each in session.warnings), *comparison.warnings):
        say(f"Warning: {one_line(warning, 1000)}", "yellow", stderr=csv)


def epoch_table(session: SessionEpochs, agent: str | None = None) -> Table:
    headings = ("Epoch", "Trigger", "Tokens\nbefore", "Tokens\nafter", "Cache", "First\ncall", "Full\nat")
    rows = (
        (
            str(each.epoch),
            each.trigger or _UNKNOWN,
            _number(each.tokens_before),
            _number(each.tokens_after),
            _percent(cache_share([each])),
            one_line(each.first_call or _UNKNOWN, 24),
            _number(each.catalog_opened),
            *map(_number, (each.actions, each.divergences, each.verified)),
        )
        for each in session.epochs
        if each.agent == agent
    )
    return _table((*headings, "Actions", "Diverged", "Verified"), rows)


def arms_table(comparison: Comparison) -> Table:
    figures: dict[str, Callable[[Arm], str]] = {
        "Sessions": lambda arm: _number(arm.sessions),
        "Epochs": lambda arm: _number(arm.epochs),
        "Model replies": lambda arm: _number(arm.replies),
        "Median tokens before": lambda arm: _number(arm.median_tokens_before),
        "Median tokens after": lambda arm: _number(arm.median_tokens_after),
        "Cache": lambda arm: _percent(arm.cache_share),
        "First calls": lambda arm: ", ".join(f"{name} {n}" for name, n in arm.first_calls.items()) or _UNKNOWN,
        "Actions": lambda arm: _number(arm.actions),
        "Diverged": lambda arm: _number(arm.divergences),
        "Verified": lambda arm: _number(arm.verified),
        '"We" before promotion': lambda arm: _rates(arm.before)[0],
        '"We" after': lambda arm: _rates(arm.after)[0],
        '"Let\'s" before promotion': lambda arm: _rates(arm.before)[1],
        '"Let\'s" after': lambda arm: _rates(arm.after)[1],
    }
    rows = ((name, *map(figure, comparison.arms)) for name, figure in figures.items())
    return _table(("", *(arm.name for arm in comparison.arms)), rows)


def _print_session(log: SessionLog, session: SessionEpochs) -> None:
    compacted = dict.fromkeys([None, *(each.agent for each in session.epochs if each.epoch > 1)])
    for agent in compacted:
        own = [each for each in session.epochs if each.agent == agent]
        about = ", ".join([plural(len(own), "epoch"), session.arm, *session.conditions["model"]])
        say(one_line(f"{session.session}: {about}" if agent is None else f"Its subagent {agent}", 400), "bold")
        terminal().print(epoch_table(session, agent))
        if rows := [
            (str(each.epoch), *_rates(each.before), *_rates(each.after)) for each in own if _has_reasoning(each)
        ]:
            headings = (
                "Epoch",
                '"We" before\npromotion',
                '"Let\'s" before\npromotion',
                '"We"\nafter',
                '"Let\'s"\nafter',
            )
            terminal().print(_table(headings, rows))
        if agent is None and (barren := epochs_without_progress(log)) >= STUCK_AFTER:
            say(f"Nothing was newly verified in the last {barren} whole epochs.", "yellow")
        say()
    if others := {each.agent for each in session.epochs}.difference(compacted):
        say(f"Not shown: {plural(len(others), 'subagent')} with one epoch. --json and --csv have them.\n", "dim")


def _print_handoff(logs: Sequence[SessionLog], epoch: int, agent: str | None, json: bool) -> None:
    if len(logs) > 1:
        raise BadRequest("--handoff takes one session.")
    text = sent_handoff(logs[0], epoch, agent)
    if text is None:
        raise BadRequest(
            f"Epoch {epoch} of {agent or logs[0].id} has no handoff. A first epoch never has, nor one in observe mode."
        )
    if json:
        print_json({"session": logs[0].id, "agent": agent, "epoch": epoch, "handoff": text})
    else:
        say(text)


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, padding=0, show_edge=False)
    for heading in headings:
        table.add_column(
            heading, overflow="fold", justify="left" if heading in ("", "Trigger", "First\ncall") else "right"
        )
    for row in rows:
        table.add_row(*(Text(one_line(cell)) for cell in row))
    return table


def _has_reasoning(epoch: EpochFigures) -> bool:
    return bool(epoch.before.sentences or epoch.after.sentences)


def _rates(traits: Traits) -> tuple[str, str]:
    sample = f" of {traits.sentences:,}" if traits.sentences else ""
    return _percent(traits.we_rate) + sample, _percent(traits.lets_rate) + sample


def _number(value: float | None) -> str:
    return _UNKNOWN if value is None else f"{value:,.0f}"


def _percent(share: float | None) -> str:
    return _UNKNOWN if share is None else f"{share:.0%}"
