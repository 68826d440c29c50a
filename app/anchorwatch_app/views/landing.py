"""What `land` is about to do, and what came of it."""

from anchorwatch.ledger.verifying.judging import some
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line, plural
from anchorwatch.session.run.landing import Landed, Landing
from anchorwatch_app.views.document import Bullets, Field, Output, Page, Paragraph
from anchorwatch_app.views.text import from_home

_SHOWN, _LINES_OF_OUTPUT = 40, 20


def landing_preview(landing: Landing) -> Page:
    night, commits = landing.night, landing.commits
    left = sum(not attempts.verified_by for attempts in night.items.values())
    target = f"{landing.into.branch or 'the detached HEAD'}, in {from_home(night.origin)}"
    checks = one_line(mask("; ".join(landing.checks)), 400)
    return [
        Paragraph(one_line(night.title), "strong"),
        Field("Land", f"{plural(len(commits), 'commit')} of {night.branch}"),
        Field("Into", target),
        *(Field("", one_line(line, 120), "muted") for line in _at_most(commits)),
        Field("Only if", f"the merged tree passes {checks}") if checks else Field("Checks", "none", "warn"),
        Field("Not taken", f"{plural(left, 'item')} not verified" if left else "", "warn"),
    ]


def landed_page(landing: Landing, landed: Landed) -> Page:
    name = landing.into.branch or "HEAD"
    if landed.outcome == "landed":
        passed = [Paragraph(check.described, "muted") for check in landed.checks]
        return [*passed, Paragraph(f"Landed: {name} is at {landed.commit[:8]}. Nothing was pushed.", "good")]
    if landed.conflicts:
        return [Paragraph(f"Not landed: it conflicts with {name} in {some(landed.conflicts)}.", "bad")]
    failed = landed.checks[-1]
    advice = "" if landed.needs_the_agent else " Install what it lacks, and land again."
    return [
        Output(failed.output, _LINES_OF_OUTPUT),
        Paragraph(f"Not landed: merged with {name}, the check {failed.summary}.{advice}", "bad"),
    ]


def discard_preview(folders: list[str], destroyed: list[str]) -> Page:
    return [
        Bullets("To be removed", [from_home(folder) for folder in folders]),
        Bullets("With these files, which are nowhere else", _at_most(destroyed), "✗", "bad"),
        Paragraph("Commits that you have not landed stay on their branch, and unsaved work is put on one.", "muted"),
    ]


def discarded_page(folders: list[str], branches: list[str]) -> Page:
    return [
        *(Paragraph(f"Removed {from_home(folder)}") for folder in folders),
        Bullets("Still there, until you delete them with `git branch -D`", branches),
    ]


def _at_most(lines: list[str]) -> list[str]:
    return [*lines[:_SHOWN], f"and {len(lines) - _SHOWN:,} more"] if lines[_SHOWN:] else lines
