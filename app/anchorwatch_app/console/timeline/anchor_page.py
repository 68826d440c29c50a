"""One anchor in full: what was found, the intent beside the result, and the diffs."""

from textual.content import Content

from anchorwatch.model.records import ABSENT, Anchor, Change, FileState, Finding, FindingKind, Post, Target, Verdict
from anchorwatch.model.text import plural
from anchorwatch.monitor.attention import span
from anchorwatch.store.contents import Contents
from anchorwatch.store.diffs import diff_of
from anchorwatch.store.index_writer import by_severity
from anchorwatch_app.console.diff_page import add_changes, add_diff
from anchorwatch_app.console.look import BAD, MUTED, VERDICTS, WARN
from anchorwatch_app.console.widgets.cells import joined, time_of, words
from anchorwatch_app.console.widgets.page import Page

_SHOWN_FINDINGS = 50
_OWN_LOOK = "turn-end"  # No tool ran, so none said or changed anything.
_OUTCOMES = {
    "ok": "success",
    "error": "an error",
    "refused": "the call was turned down",
    "interrupted": "nothing: it was interrupted",
}


def add_anchor(page: Page, anchor: Anchor, contents: Contents | None, acknowledged: bool = False) -> None:
    """`contents` is None for another plugin's anchor."""
    word, style = VERDICTS[anchor.verdict]
    intent, post = anchor.intent, anchor.post
    took = post.at - anchor.pre.at if post and anchor.pre else None
    title = [
        words(f"{word}  ", f"bold {style}") + words(f"#{anchor.number} {anchor.tool}", "bold"),
        words(time_of(anchor.pre.at), MUTED) if anchor.pre and anchor.pre.at else None,
        None if took is None else words(f"{max(0, took)} ms" if took < 2000 else span(took), MUTED),
        words(f"subagent {intent.agent}", MUTED) if intent and intent.agent else None,
        words("acknowledged", MUTED) if acknowledged else None,
    ]
    page.line(joined(title))
    findings = by_severity(anchor.findings)
    for finding in findings[:_SHOWN_FINDINGS]:
        _add_finding(page, finding, anchor)
    if len(findings) > _SHOWN_FINDINGS:
        page.text(f"… {plural(len(findings) - _SHOWN_FINDINGS, 'more finding')}", MUTED)
    page.field("damaged", anchor.damage, WARN)
    page.field("note", anchor.note)
    page.gap()
    page.beside(_intent(anchor), _result(anchor))
    if contents and intent and anchor.verdict is Verdict.DIVERGED:
        for target in intent.targets:
            _add_shortfall(page, contents, target, anchor)
    blamed = {finding.path for finding in findings if finding.kind.verdict is not Verdict.OK}
    add_changes(page, contents, sorted(anchor.changes, key=lambda change: change.path not in blamed))
    page.section("Output", post.output if post else "")


def _add_finding(page: Page, finding: Finding, anchor: Anchor) -> None:
    word, style = VERDICTS[finding.kind.verdict if finding.kind in list(FindingKind) else anchor.verdict]
    where = f" ({finding.path})" if finding.path and finding.path not in finding.message else ""
    page.line(
        words(f"{finding.kind}{', found late' * finding.late}: ", style),
        finding.message + where,
        lead=Content.styled(f"{word[0]} ", style),
    )


def _intent(anchor: Anchor) -> Page:
    page = Page()
    page.heading("Intent")
    if (intent := anchor.intent) is None:
        page.text("The record is missing.", WARN)
        return page
    if not intent.targets:
        page.text(intent.command or intent.summary or anchor.tool)
    for target in intent.targets:
        page.text(target.path)
        page.field("expected", _short(target.expect) if target.expect else f"unknown: {target.problem}")
    if not intent.targets and intent.expect != "ok":
        page.field("expected", _short(intent.expect))
    return page


def _result(anchor: Anchor) -> Page:
    page = Page()
    page.heading("Result")
    if (post := anchor.post) is None:
        page.text("The tool has not answered." if anchor.verdict is None else "The record is missing.", MUTED)
        return page
    if anchor.tool != _OWN_LOOK and (said := _said(post)):
        page.field("tool says", said, WARN if post.exit_code else "")
    intent = anchor.intent
    if intent and (intent.expect != "ok" or post.observed != "ok"):
        differs = post.observed != intent.expect
        style = BAD if differs and anchor.verdict is Verdict.DIVERGED else ""
        page.field("disk says", f"{_short(post.observed)} {'≠' if differs else '='} expected", style)
    elif anchor.tool == _OWN_LOOK:
        page.field("disk says", f"{plural(len(post.changes), 'file')} changed")
    elif post.outcome:
        own = sum(not change.outside for change in post.changes)
        page.field("disk says", f"it changed {plural(own, 'file') if own else 'no file'}")
    else:
        page.field("observed", post.observed)
    for run in post.runs:
        page.field(run.subject, run.result, "" if run.outcome in ("passed", "unknown") else WARN)
    page.field("settled", f"{post.settled}, judged from the disk" if post.settled else "")
    for process in post.processes:
        ports = "".join(f" :{port}" for port in process.ports)
        page.field("left", f"pid {process.pid}{ports} {process.command}")
    return page


def _said(post: Post) -> str:
    if post.running:
        return "it goes on in the background"
    return f"exit {post.exit_code}" if post.exit_code is not None else _OUTCOMES.get(post.outcome, post.outcome)


def _add_shortfall(page: Page, contents: Contents, target: Target, anchor: Anchor) -> None:
    """A write that was lost changed nothing, so only this diff can show what is missing."""
    own = (change.after for change in anchor.changes if change.path == target.path and not change.outside)
    found = next(own, target.before)
    if target.expect and target.expect != found.hash:
        declared = ABSENT if target.expect == "absent" else FileState(target.expect, found.mode)
        diff = diff_of(contents, Change(target.path, declared, found))
        if diff.startswith("@@"):
            page.heading(f"{target.path} · declared (-) against the disk (+)")
            add_diff(page, diff, target.path)


def _short(digest: str) -> str:
    return "no file" if digest == "absent" else digest.removeprefix("blake3:")[:12]
