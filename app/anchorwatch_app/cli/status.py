"""`anchorwatch status`. What only a dead session calls for is imported where it is used."""

import contextlib
import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from anchorwatch.history.lost_work import LostWork, lost_work
from anchorwatch.history.totals import Grouping, totals
from anchorwatch.ledger.ledger import Ledger
from anchorwatch.model.clock import now_ms
from anchorwatch.model.errors import AnchorwatchError, SettingsError
from anchorwatch.model.progress import count_progress
from anchorwatch.model.text import one_line, plural
from anchorwatch.model.timeline_events import NightState
from anchorwatch.model.usage import Spent
from anchorwatch.monitor.alerts.launching import ensure_monitor
from anchorwatch.monitor.attention import Entry, Marks, span, survey
from anchorwatch.monitor.attention.surveying import one_for_each_run, recording_problem
from anchorwatch.session.run.nights import load_night
from anchorwatch.store.sessions import Store
from anchorwatch.store.size import usage
from anchorwatch.workspace.processes import is_alive, is_driving
from anchorwatch_app.cli.flags import Json, Session, Switch
from anchorwatch_app.cli.output import print_json, say
from anchorwatch_app.cli.printer import print_page
from anchorwatch_app.views.document import (
    Table,
)
from anchorwatch_app.views.morning import morning_page, read_morning, urgent_step
from anchorwatch_app.views.text import project_name
from anchorwatch_app.views.totals import total_as_json, totals_page

if TYPE_CHECKING:
    from anchorwatch.session.adoption import LeftProcess

_SHOWN = 15
_LOSSES_SHOWN = 3
_RUN_FIELDS = ("id", "stage", "until", "outcome")


def status(
    session: Session = "",
    /,
    *,
    all: Switch = False,
    by: Grouping | None = None,
    seen: Switch = False,
    json: Json = False,
) -> None:
    """List sessions, those that need you first. It opens with how the first of them went; name another to see its own.

    Parameters
    ----------
    all
        List every session, however many are over or belong to one run. JSON always does.
    by
        Total the tokens and the cost instead: of all sessions, or of the session or project that is named.
    seen
        Afterwards, count every session as looked at.
    """
    store, now, problems = Store(), now_ms(), list[str]()
    if by:
        _print_totals(store, session, by, json)
        return
    entries = survey(store, now, problems)
    names = _short_names([entry.info.id for entry in entries])
    if session:
        named = store.session(session).id
        entries = [entry for entry in entries if entry.info.id == named]
    if any(entry.attention.live for entry in entries):
        ensure_monitor(store)
    if stoppage := recording_problem(store):
        say(f"Recording has stopped: {stoppage}. What agents do now is not checked.\n", "bold red", stderr=json)
    if json:
        print_json([_as_json(store, entry, problems) for entry in entries])
    elif entries and session:
        # A folder, or `last`, will mean another session once a later one has begun.
        _print_morning(store, entries[0], session if named.startswith(session) else names[named], now, problems)
    elif entries:
        rows = entries if all else one_for_each_run(entries)
        _print_headline(rows, is_blind=bool(stoppage))
        _print_morning(store, rows[0], names[rows[0].info.id], now, problems)
        say()
        _print_sessions(store, rows, names, now, len(rows) if all else _SHOWN)
        _print_processes(store, entries)
        say(f"Since you last looked: {Marks(store).news(entry.summary for entry in entries)}.")
        with contextlib.suppress(SettingsError):  # The quota is not known.
            say(str(usage(store)), "dim")
    else:
        say(f"No sessions in {store.sessions_dir}.")
        say("`anchorwatch install` adds the plugin to your agent's host; `anchorwatch demo` shows a scripted one.")
        say("`anchorwatch import` reads what your agents did before today.")
    for problem in problems:
        say(problem, "yellow", stderr=True)
    if seen:
        Marks(store).mark(entry.summary for entry in entries)


def _print_totals(store: Store, name: str, by: Grouping, json: bool) -> None:
    problems = list[str]()
    summaries = store.summaries(problems)
    if name:
        named = store.session(name).info
        is_one = name == "last" or named.id.startswith(name)
        summaries = [each for each in summaries if each.info and each.info.project == named.project]
        summaries = [each for each in summaries if each.info and (each.info.id == named.id or not is_one)]
    rows, whole = totals(store, summaries, by)
    if json:
        print_json([total_as_json(each, by) for each in rows])
    else:
        print_page(totals_page(rows, whole, by))
    for problem in problems:
        say(problem, "yellow", stderr=True)


def _as_json(store: Store, entry: Entry, problems: list[str]) -> dict[str, Any]:
    info, summary, attention = entry.info, entry.summary, entry.attention
    return {
        "session": info.id,
        "host": info.host,
        "workspace": info.workspace,
        "state": _state(store, entry, problems),
        "anchors": summary.anchors,
        "diverged": summary.diverged,
        "panic": summary.panic,
        "epoch": summary.epoch,
        "activity": attention.activity,
        "since": attention.since,
        "reasons": attention.reasons,
        "request": summary.request,
        "began": info.created,
        "branch": summary.branch or None,
        "question": summary.open_question or None,
        "unchecked": summary.unchecked,
        "unacknowledged": summary.unacknowledged,
        "losses": [_loss_as_json(each) for each in _lost_work(store, entry) if each.needs_operator],
        "uncovered": summary.uncovered or None,
        "planned": entry.plan.planned,
        "done": entry.plan.done,
        "failure": summary.failure and summary.failure.kind,
        "resetsAt": (summary.failure and summary.failure.resets_at) or None,
        "tokens": summary.spent.tokens,
        "cost": summary.spent.cost,
        "usage": _usage(summary.spent),
        "run": summary.night and {name: getattr(summary.night, name) or None for name in _RUN_FIELDS},
        "imported": info.is_imported,
        "cameFrom": info.came_from or None,
        "processes": _left_behind(store, entry),
    }


def _usage(spent: Spent) -> dict[str, Any]:
    return {"input": spent.input, "cached": spent.cached, "output": spent.output, "contextFill": spent.context_fill}


def _state(store: Store, entry: Entry, problems: list[str]) -> str:
    """The adoption state. Only a dead session has to be opened for it."""
    if entry.attention.live or entry.summary.phase == "ended":
        return "live" if entry.attention.live else "ended"
    from anchorwatch.session.adoption import session_state

    try:
        return session_state(store.session(entry.info.id))
    except (AnchorwatchError, OSError) as error:
        problems.append(str(error))
        return "unknown"


def _print_headline(entries: Sequence[Entry], is_blind: bool) -> None:
    needy = [entry for entry in entries if entry.attention.needs_operator]
    if needy or not is_blind:
        verb = "need" if len(needy) > 1 else "needs"
        say(f"{len(needy) or 'None'} of {plural(len(entries), 'session')} {verb} you.\n", "bold")


def _print_morning(store: Store, entry: Entry, name: str, now: int, problems: list[str]) -> None:
    try:
        morning = read_morning(store.session(entry.info.id), entry.attention)
    except (AnchorwatchError, OSError) as error:
        problems.append(str(error))
        return
    project = one_line(project_name(entry.info.workspace), 40)
    say(f"{one_line(name)} in {project}: {one_line(entry.attention.detail)}", "bold")
    print_page(morning_page(morning, name), indented=True)


def _print_sessions(store: Store, entries: Sequence[Entry], names: dict[str, str], now: int, limit: int) -> None:
    needy = [entry for entry in entries if entry.attention.needs_operator]
    others = [entry for entry in entries if not entry.attention.needs_operator]
    shown = [entry for place, entry in enumerate(others) if place < limit or entry.attention.live]
    for entry in needy[:limit]:
        _print_need(store, entry, names[entry.info.id], now)
    if shown:
        _print_table(store, shown, names, now)
    if hidden := len(entries) - len(shown) - len(needy[:limit]):
        say(f"… and {hidden:,} more; --all lists them.", "dim")
    if shown or hidden:
        say()


def _left_behind(store: Store, entry: Entry) -> list["LeftProcess"]:
    """What a session that is over has left running. Only such a session is opened."""
    if entry.attention.live or not any(map(is_alive, entry.summary.left)):
        return []
    from anchorwatch.session.adoption import left_processes

    return left_processes(log) if (log := store.find(entry.info.id)) else []


def _print_processes(store: Store, entries: Sequence[Entry]) -> None:
    names = _short_names([entry.info.id for entry in entries])
    for entry in entries:
        if processes := _left_behind(store, entry):
            name = names[entry.info.id]
            say(f"{name} is over, and left running:", "bold")
            for process in processes:
                say(f"    {one_line(str(process), 400)}")
            say(f"    $ anchorwatch processes {shlex.quote(name)} --stop\n", "cyan")


def _print_table(store: Store, entries: Sequence[Entry], names: dict[str, str], now: int) -> None:
    """One line for each session at any width, so that it can be searched."""
    rows = []
    for entry in entries:
        info, summary = entry.info, entry.summary
        place = f"{one_line(project_name(info.project), 24)} {one_line(summary.branch, 24)}".rstrip()
        about = (one_line(info.host, 16), place, one_line(summary.request, 40))
        rows.append((names[info.id], _activity(entry, now), *about, _counts(store, entry)))
    print_page([Table(("SESSION", "STATE", "HOST", "PROJECT", "REQUEST", "SO FAR"), rows)])


def _print_need(store: Store, entry: Entry, name: str, now: int) -> None:
    where, home = Path(entry.info.workspace), Path.home()
    folder = str("~" / where.relative_to(home) if where.is_relative_to(home) else where)
    heading = f"{name}  {_activity(entry, now)}  {one_line(entry.info.host, 16)}  {one_line(folder)}"
    say(f"{heading}  {one_line(entry.summary.branch, 40)}".rstrip(), "bold")
    for reason in entry.attention.reasons:
        say(f"  ! {reason}", "red")
    lost = _lost_work(store, entry)
    for loss in [each for each in lost if each.needs_operator][-_LOSSES_SHOWN:]:
        say(f"  ! {loss}", "red")
    if entry.summary.request:
        say(f"    {one_line(entry.summary.request, 74)}")
    say(f"    {_counts(store, entry)}", "dim")
    if step := urgent_step(entry.summary, entry.attention, lost):
        say(f"    $ {step.command_for(name)}\n" if step.command else f"    {step.purpose}.\n", "cyan")


def _lost_work(store: Store, entry: Entry) -> list[LostWork]:
    with contextlib.suppress(AnchorwatchError, OSError):
        if entry.summary.unacknowledged and (log := store.find(entry.info.id)) and log.summary().lost:
            return lost_work(log)
    return []


def _loss_as_json(lost: LostWork) -> dict[str, Any]:
    return {"anchor": lost.anchor, "loss": lost.loss, "parts": lost.parts, "partsBack": lost.parts_back}


def _activity(entry: Entry, now: int) -> str:
    return f"{'imported' if entry.info.is_imported else entry.attention.activity} {span(now - entry.attention.since)}"


def _counts(store: Store, entry: Entry) -> str:
    summary, plan = entry.summary, entry.plan
    verified, rejected, reviewed = summary.verified, summary.rejected, summary.reviewed
    if verified or rejected or summary.verifying or entry.info.earlier:
        with contextlib.suppress(AnchorwatchError, OSError):  # Only the ledger knows of rounds whose process died.
            tally = Ledger(store.session(entry.info.id)).tally()
            verified, rejected, reviewed = tally.verified, tally.rejected, tally.reviewed
    parts = [
        plural(summary.anchors, "action"),
        summary.diverged and f"{summary.diverged:,} DIVERGED",
        summary.unchecked and f"{summary.unchecked:,} UNCHECKED",
        summary.panic and "PANIC",
        summary.epoch > 1 and f"epoch {summary.epoch}",
        verified and count_progress(verified, reviewed),
        rejected and f"{rejected:,} rejected",
        plan.planned and f"plan {plan.done}/{plan.planned}",
        summary.unverified and "unverified claim",
        summary.spent.tokens and str(summary.spent),
        summary.night and f"run: {_run_state(summary.night)}",
        summary.night and _has_work_to_land(store, summary.night) and "not landed",
    ]
    return ", ".join(part for part in parts if part)


def _run_state(night: NightState) -> str:
    return night.outcome_in_words or night.outcome or (night.stage if is_driving(night) else "died")


def _has_work_to_land(store: Store, state: NightState) -> bool:
    with contextlib.suppress(AnchorwatchError, OSError):
        if state.outcome and (night := load_night(store, state.id)):
            return night.awaits_landing
    return False


def _short_names(ids: Sequence[str]) -> dict[str, str]:
    """A long id is cut to a prefix that still names it alone."""
    ordered = ["", *sorted(ids), ""]
    names = {}
    for before, name, after in zip(ordered, ordered[1:], ordered[2:], strict=False):
        shared = max(len(os.path.commonprefix([name, other])) for other in (before, after))  # noqa: RUF071
        names[name] = one_line(name if len(name) <= 20 else name[: max(13, shared + 1)])
    return names
