"""A run: what the operator agrees to before it starts, and how it stands afterwards."""

import shlex
from collections.abc import Sequence

from anchorwatch.ledger import PlanItem
from anchorwatch.ledger.verifying.judging import some
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line, plural
from anchorwatch.model.usage import describe_spending
from anchorwatch.monitor.attention import span
from anchorwatch.session.run.guarding import protection_of
from anchorwatch.session.run.nights import Night
from anchorwatch.session.run.outcome import ItemOutcome, Result, way_on
from anchorwatch.session.run.preparing import Prepared
from anchorwatch_app.views.document import BlankLine, Field, Page, Paragraph
from anchorwatch_app.views.text import Code, Span, Tone, from_home

_ITEMS_SHOWN = 40
_MARKS: dict[str, tuple[str, Tone]] = {
    "verified": ("✓", "good"),
    "set-aside": ("■", "warn"),
    "asking": ("?", "warn"),
    "open": ("·", "muted"),
}


def start_page(prepared: Prepared) -> tuple[Page, list[str]]:
    """The facts, and the warnings."""
    night = prepared.night
    permissions = prepared.host.permissions(prepared.words, night.home)
    protection = protection_of(prepared.store, night)
    left = [item for item in prepared.plan.items if not night.items[item.id].verified_by]
    context = prepared.plan.context.strip()
    page: Page = [
        Field("Host", one_line(shlex.join([night.host, *night.words]), 400)),
        Field("Allowed", one_line(permissions.summary, 400)),
        Field("Protection", f"{protection.mode}, {protection.why}"),
        Field("Worktree" if night.origin else "Workspace", one_line(from_home(night.workspace), 400)),
        Field("Branch", night.branch),
        Field("Set-up", one_line(mask(night.setup), 400)),
        *(Field("" if place else "Work", _planned(item)) for place, item in enumerate(left[:_ITEMS_SHOWN])),
        Field("", f"and {len(left) - _ITEMS_SHOWN} more" if left[_ITEMS_SHOWN:] else ""),
        Field("Context", f"{plural(len(context.splitlines()), 'line')} of the plan, for every item" if context else ""),
        Field("Checks", one_line(mask("; ".join(prepared.checks)), 2000) or "none"),
        Field("Limits", _limits(night)),
        Field("Commits", "one for each verified item" if night.commits else ""),
    ]
    denied = [act for act, may in (("edit files", permissions.can_edit), ("run tests", permissions.can_run)) if not may]
    warnings = [f"A headless agent may not {' or '.join(denied)}. {permissions.advice}"] if denied else []
    if not prepared.checks:
        warnings.append("With no --check, only a model judges the work, and no test is run.")
    if again := [f"[{item.id}]" for item in prepared.done_before]:
        warnings.append(f"An earlier run has already committed {some(again)}. Tick or remove what is done in the plan.")
    if unsaved := prepared.left_behind:
        warnings.append(f"The worktree starts from your last commit, without your unsaved work in {some(unsaved, 3)}.")
    return page, warnings


def end_page(night: Night, result: Result, report: str) -> Page:
    word = (night.outcome_in_words or result.outcome).upper()
    tone: Tone = "good" if word == "VERIFIED" else "warn" if result.question or word == "REVIEWED" else "bad"
    session = shlex.quote(result.session or night.id)
    page: Page = [
        BlankLine(),
        Paragraph(Span(f"{word}: {one_line(result.reason, 600)}.", tone, bold=True)),
        Paragraph(figures(night, result)),
        *item_lines(result.items if result.items[1:] else [each for each in result.items if each.question]),
        Field("Branch", f"{night.branch}, in {from_home(night.workspace)}" if night.branch else ""),
        Field("Report", report),
    ]
    if result.question:
        page.append(Field("Answer", Code(f'anchorwatch say {session} "YOUR ANSWER"'), "info"))
    if night.tip not in (night.start, night.landed):
        page.append(Field("Take it", Code(f"anchorwatch land {session}"), "info"))
    if result.outcome != "verified" and not (result.outcome == "no-progress" and _only_questions_wait(result)):
        command = way_on(night, session, result.tokens, result.cost)
        page.append(Field("Carry on", Code(f"anchorwatch {command}"), "info"))
    return page


def item_lines(items: Sequence[ItemOutcome]) -> Page:
    """Those with a question come first."""
    page: Page = []
    for item in sorted(items, key=lambda each: not each.question):
        mark, tone = _MARKS["asking" if item.question else item.state]
        commit = Span(f"  {item.commit[:8]}" if item.commit else "", "muted")
        page.append(Paragraph((one_line(item.label, 100), commit), lead=Span(f"{mark} ", tone)))
        notes = (item.question or item.reason, item.shelf and f"Its work is shelved: {item.shelf}")
        page += [Paragraph(one_line(note, 1000), tone, lead="    ") for note in notes if note]
    return page


def figures(night: Night, result: Result) -> str:
    verified = f"{len(night.items) - len(result.left)} of {plural(len(night.items), 'item')} {night.proof}"
    counts = f"{plural(night.turns, 'turn')}, {plural(result.rounds, 'round')}, {plural(result.restarts, 'restart')}"
    spent = f"; {describe_spending(result.tokens, result.cost)}" if result.tokens else ""
    return f"{verified}{'' if night.tried else ','} in {span(night.seconds * 1000)}: {counts}{spent}."


def _only_questions_wait(result: Result) -> bool:
    return all(item.question for item in result.items if item.state == "set-aside")


def _planned(item: PlanItem) -> str:
    return one_line(item.label, 100) + (f"  (after {', '.join(item.after)})" if item.after else "")


def _limits(night: Night) -> str:
    limits, used = night.limits, night.seconds - night.seconds_before
    bounds = [
        span(limits.seconds * 1000) + (f" ({span(used * 1000)} used)" if used >= 1 else ""),
        plural(limits.restarts, "restart"),
        limits.turns and plural(limits.turns, "turn"),
        limits.tokens and plural(limits.tokens, "token"),
        limits.cost and f"${limits.cost:,.2f}",
        night.jobs > 1 and f"shared by {night.jobs} jobs",
    ]
    return ", ".join(bound for bound in bounds if bound)
