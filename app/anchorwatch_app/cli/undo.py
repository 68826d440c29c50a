"""`anchorwatch undo`."""

import re
from collections.abc import Sequence

from anchorwatch.analysis.secrets import mask
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.text import one_line
from anchorwatch.recovery import restore as restoring
from anchorwatch.store.sessions import Store
from anchorwatch_app.cli.flags import Json, Session, Switch, Yes
from anchorwatch_app.cli.output import confirm, print_json, say
from anchorwatch_app.cli.restore import plan_as_json, print_preview, print_result

_ACTIONS = re.compile(r"#?(\d{1,12})(?:(?:-|\.\.)#?(\d{1,12}))?")
_LATER_NAMED, _CONFLICT_LINES = 10, 40


def undo(session: Session, action: str, /, *, dry_run: Switch = False, json: Json = False, yes: Yes = False) -> int:
    """Take one action's changes out of the files, and keep the edits made since. Shows the diffs and asks first.

    If later edits overlap it, nothing is changed: it shows where, and exits 1.

    Parameters
    ----------
    action
        Its number, or a range such as 40-45.
    dry_run
        Only show the preview.
    """
    if not (numbers := _ACTIONS.fullmatch(action)):
        raise BadRequest(f"Give an action's number, or a range such as 40-45, not {one_line(action)!r}.")
    log = Store().session(session)
    plan, clashes = restoring.plan_without(log, int(numbers[1]), int(numbers[2] or numbers[1]))
    if clashes:
        _print_clashes(plan.taken_out, clashes, stderr=json)
    elif not json or not (yes or dry_run):
        print_preview(log, plan, stderr=json)
    done = None
    if not clashes and not dry_run:
        if plan.amount and not confirm(f"Take {plan.taken_out} out of {plan.amount}?", yes):
            say("Nothing was changed.", stderr=json)
            return 1
        done = restoring.apply(log, plan)
    if json:
        conflicts = [
            {"path": each.path, "reason": each.reason, "lines": [line for line, _ in each.places], "later": each.later}
            for each in clashes
        ]
        print_json(plan_as_json(log, plan, done) | {"conflicts": conflicts})
    elif done:
        print_result(log, plan, done)
    return int(bool(clashes or (done or plan).skipped))


def _print_clashes(which: str, clashes: Sequence[restoring.Clash], stderr: bool) -> None:
    for clash in clashes:
        say(f"CONFLICT {one_line(clash.path, 500)}: {one_line(clash.reason, 500)}", "bold red", stderr=stderr)
        for line, text in clash.places:
            say(f"{one_line(clash.path, 500)}:{line}", "cyan", stderr=stderr)
            say("\n".join(mask(text).splitlines()[:_CONFLICT_LINES]), stderr=stderr)
        if clash.later:
            numbers = ", ".join(f"#{number}" for number in clash.later[:_LATER_NAMED])
            say(f"Changed later by {numbers}{', …' * (len(clash.later) > _LATER_NAMED)}.", "dim", stderr=stderr)
    advice = "Undo the later action first, or edit the file by hand."
    say(f"Nothing was changed: {which} cannot be taken out cleanly. {advice}", "bold", stderr=stderr)
