"""A run's report as a pull request's body: the task, what changed, what the agent says of it, and the evidence."""

from collections.abc import Sequence

from anchorwatch.history.lost_work import lost_work
from anchorwatch.history.review.net_change import changed_files
from anchorwatch.ledger import Ledger, Round
from anchorwatch.ledger.rounds.records import CheckResult
from anchorwatch.model.questions import question_in
from anchorwatch.model.text import plural
from anchorwatch.session.run import nights
from anchorwatch.session.run.nights import Night
from anchorwatch.session.run.outcome import ItemOutcome, committed_lines, item_outcomes
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch_app.reports.document import Document, Section
from anchorwatch_app.views.document import Bullets, Heading, Page, Paragraph, Table, Verbatim
from anchorwatch_app.views.extent import Extent
from anchorwatch_app.views.text import Code, Line, with_code


def compose_delivery(store: Store, night: Night, extent: Extent) -> Document:
    outcomes = item_outcomes(night, nights.contents_of(store, night))
    items = [item for item in outcomes if not night.items[item.id].merges]  # Those of `land` are no part of the task.
    verified = [item for item in items if item.state == "verified"]
    logs = list(filter(None, map(store.find, night.sessions)))
    sections: dict[str, Page] = {
        "Questions": [_question(night, item) for item in items if item.question],
        "Task": _task(night, items, extent),
        "What changed": _changes(night, logs, extent),
        "The agent's summary": _summaries(night, items, extent),
        "Evidence": [block for item in verified for block in _evidence(store, night, item, len(items) > 1)],
        "Bear in mind": _cautions(night, logs, extent),
    }
    subtitle = f"{len(verified)} of {plural(len(items), 'item')} {night.proof}."
    filled = [Section(title, blocks) for title, blocks in sections.items() if blocks]
    return Document(night.title or items[0].text, subtitle, [], filled)


def _question(night: Night, item: ItemOutcome) -> Verbatim:
    """The agent's whole message, since what led up to the question is needed to answer it."""
    message = night.items[item.id].summary
    question = item.question or ""
    return Verbatim(message if question_in(message) == question else question, with_code(item.text))


def _task(night: Night, items: Sequence[ItemOutcome], extent: Extent) -> Page:
    def line(item: ItemOutcome) -> Line:
        if item.state == "verified":
            return *with_code(f"✓ {item.text} "), Code((item.commit or "")[:8])
        why = "it waits for an answer" if item.question else item.reason
        return with_code(f"Not done: {item.text}" + (f" ({why})" if why else ""))

    whole: Page = [Verbatim(extent.head(night.task))] if night.task.strip() not in ("", items[0].text) else []
    return [*whole, Bullets("", extent.lines([line(item) for item in items]))]


def _changes(night: Night, logs: Sequence[SessionLog], extent: Extent) -> Page:
    if totals := committed_lines(night):
        rows = [(path, f"+{added}", f"−{removed}") for path, (added, removed) in sorted(totals.items())]
        more = len(rows) - extent.max_items
        table = Table(("File", "Added", "Removed"), rows[: extent.max_items])
        return [table, Paragraph(f"And {plural(more, 'more file')}." if more > 0 else "")]
    paths = sorted(changed_files(logs[-1])) if logs and not night.origin else []
    return [Bullets("", extent.paths(paths)) if paths else Paragraph("Nothing.")]


def _summaries(night: Night, items: Sequence[ItemOutcome], extent: Extent) -> Page:
    said = ((item, night.items[item.id].summary) for item in items if not item.question)
    return [Verbatim(extent.head(text), _caption(item, items)) for item, text in said if text]


def _caption(item: ItemOutcome, items: Sequence[ItemOutcome]) -> Line:
    if item.state != "verified":
        return with_code(f"Not verified: {item.text}")
    return with_code(item.text) if items[1:] else ""


def _result(check: CheckResult) -> Line:
    return Code(check.command), check.described.removeprefix(f"`{check.command}`")


def _evidence(store: Store, night: Night, item: ItemOutcome, is_one_of_several: bool) -> Page:
    entry = _round_of(store, night, item)
    if entry is None:
        return []
    lines: list[Line] = [_result(check) for check in entry.checks] or ["It was reviewed, and no tests were run."]
    if entry.checks and item.commit:
        lines.append(("The checks passed again on a fresh checkout of ", Code(item.commit[:8])))
    if entry.verifier_provider != "checks":
        lines += [f"A reviewer saw: {text}" for text in entry.evidence]
    lines += [f"A change to the tests was accepted: {flag.key}" for flag in entry.flagged_tests]
    return [*([Heading(with_code(item.text))] if is_one_of_several else []), Bullets("", lines)]


def _round_of(store: Store, night: Night, item: ItemOutcome) -> Round | None:
    session, number = night.items[item.id].verified_by or ("", 0)
    log = store.find(session)
    return Ledger(log).projection().rounds.get(number) if log else None


def _cautions(night: Night, logs: Sequence[SessionLog], extent: Extent) -> Page:
    left_out = {path: why for attempts in night.items.values() for path, why in attempts.left_out.items()}
    lines: list[Line] = [(Code(path), f" is in no commit: {why}") for path, why in left_out.items()]
    lines += [f"It is not committed: {night.commit_problem}"] if night.commit_problem else []
    lines += [str(lost) for log in logs if log.summary().lost for lost in lost_work(log) if not lost.is_back]
    return [Bullets("", extent.lines(lines))] if lines else []
