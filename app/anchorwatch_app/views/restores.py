"""A restore, or the undoing of one action: its preview, and what came of it."""

from collections import Counter
from collections.abc import Sequence

from anchorwatch.history.restore import Clash, Removal, Restored, RestorePlan, Skipped, Step, diff_of_step
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import for_you, one_line, plural
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.views.document import BlankLine, Bullets, Diff, Heading, Page, Paragraph
from anchorwatch_app.views.extent import Extent
from anchorwatch_app.views.text import Code, Line, Span, dotted, from_home

_GRAVEST_FIRST = ("delete", "overwrite", "chmod", "recreate")
_VERB_WIDTH = 10
_LATER_NAMED = 10


def restore_preview(log: SessionLog, plan: RestorePlan, extent: Extent) -> Page:
    # Where not all can be shown, what is left out is what matters least.
    by_gravity = sorted(plan.steps, key=lambda step: (not step.conflict, _GRAVEST_FIRST.index(step.verb)))
    page = [
        *_purpose(log, plan),
        *_steps(by_gravity if len(plan.steps) > extent.max_items else plan.steps, extent),
        *(Paragraph(line, lead=_verb("recreate")) for line in extent.lines(_recreated(plan))),
        Bullets("Left as they are", extent.lines(_reasons(plan.left)), "·"),
        Bullets("Cannot be put back", extent.lines(_reasons(plan.skipped)), "!", "warn"),
    ]
    diffed = by_gravity[: extent.max_diffs] if len(plan.steps) > extent.max_diffs else plan.steps
    sides = "now (-) and afterwards (+)" if plan.taken_out else "now (-) and restored (+)"
    for step in diffed:
        page.append(Diff(diff_of_step(log, step, extent.max_lines), step.path, dotted(Code(step.path), sides)))
    if len(diffed) < len(plan.steps):
        advice = "" if plan.taken_out else " Restore a single path to see its own."
        page += [BlankLine(), Paragraph(f"Diffs stop after {plural(len(diffed), 'file')}.{advice}", "muted")]
    return page


def undo_preview(log: SessionLog, removal: Removal, extent: Extent) -> Page:
    if not removal.clashes:
        return restore_preview(log, removal.plan, extent)
    is_for_later = any(clash.later for clash in removal.clashes)
    advice = "Undo the later action first, or edit the file by hand." if is_for_later else "Each reason follows."
    page: Page = [
        Paragraph(f"Nothing was changed: {removal.plan.taken_out} cannot be taken out cleanly. {advice}", "strong")
    ]
    for clash in removal.clashes[: extent.max_items]:
        page += _clash(clash, extent)
    if hidden := removal.clashes[extent.max_items :]:
        page.append(Paragraph(extent.more(plural(len(hidden), "more conflict"))))
    return page


def restore_outcome(plan: RestorePlan, done: Restored, extent: Extent) -> list[Line]:
    lines = extent.lines([Span(f"Restored the {ref}.", "good") for ref in done.refs])
    if plan.folders and not plan.steps and not done.skipped:
        lines.append(Span(f"Restored {plural(len(plan.folders), 'folder')}.", "good"))
    if done.number:
        amount = plural(len(done.changes), "file")
        lines.append(
            Span(f"Took {plan.taken_out} out of {amount}." if plan.taken_out else f"Restored {amount}.", "good")
        )
    if done.skipped:
        lines.append(Span(f"{plural(len(done.skipped), 'file')} could not be restored.", "warn"))
        lines += extent.lines(_reasons(done.skipped[len(plan.skipped) :]))  # The preview has named the others.
    return lines


def _purpose(log: SessionLog, plan: RestorePlan) -> Page:
    if not plan.amount:
        return [Paragraph(_why_nothing(plan), "strong")]
    if plan.taken_out:
        purpose = f"Take {plan.taken_out} out of {plan.amount}, and keep the edits made since."
        safety = "A safety copy is kept, so this can be undone. A running agent is told."
    else:
        were = "they were" if (len(plan.steps) or len(plan.folders)) + len(plan.refs) > 1 else "it was"
        purpose = f"Put {plan.amount} back as {were} {for_you(plan.goal)}."
        safety = "A safety copy is kept, so this can be undone. No other file is touched."
    return [
        Paragraph(purpose, "strong"),
        Paragraph(safety if plan.steps else "No file is touched.", "muted"),
        BlankLine(),
        Paragraph(("In ", Code(from_home(log.workspace)), ":"), "muted"),
    ]


def _why_nothing(plan: RestorePlan) -> str:
    if plan.skipped:
        return "Nothing can be put back."
    if plan.left:
        return "Nothing to put back."
    if plan.taken_out:
        return f"Nothing to take out: no file holds a change made by {plan.taken_out}."
    return f"Nothing to put back: no file concerned differs from how it was {for_you(plan.goal)}."


def _steps(steps: Sequence[Step], extent: Extent) -> Page:
    page: Page = []
    for step in steps[: extent.max_items]:
        conflict = Span(f"  CONFLICT: {step.conflict}" if step.conflict else "", "bad")
        page.append(Paragraph((Code(step.path), conflict), lead=_verb(step.verb)))
    if hidden := steps[extent.max_items :]:
        counts = [f"{count:,} to {verb}" for verb, count in Counter(step.verb for step in hidden).items()]
        if conflicts := sum(bool(step.conflict) for step in hidden):
            counts.append(f"{conflicts:,} of them in CONFLICT")
        page.append(Paragraph(extent.more(f"{plural(len(hidden), 'more file')} ({', '.join(counts)})")))
    return page


def _verb(verb: str) -> Span:
    return Span(verb.ljust(_VERB_WIDTH), "bad" if verb == "delete" else "muted")


def _recreated(plan: RestorePlan) -> list[Line]:
    """Folders go without saying where there are files in them."""
    folders = {} if plan.steps else plan.folders
    lines: list[Line] = [("the folder ", Code(path or "."), f", with mode {mode:o}") for path, mode in folders.items()]
    return [*lines, *map(str, plan.refs)]


def _reasons(files: Sequence[Skipped]) -> list[Line]:
    return [(Code(each.path), f": {one_line(each.reason, 500)}") for each in files]


def _clash(clash: Clash, extent: Extent) -> Page:
    later = [f"#{number}" for number in clash.later[:_LATER_NAMED]]
    if len(clash.later) > _LATER_NAMED:
        later.append("…")
    page: Page = [
        Heading(("CONFLICT ", Code(clash.path), f": {one_line(clash.reason, 500)}"), "bad"),
        Paragraph(f"Changed later by {', '.join(later)}." if later else "", "muted"),
    ]
    for line, text in clash.places:
        page += [Paragraph(Code(f"{clash.path}:{line}"), "info"), Paragraph(extent.head(mask(text)))]
    return page
