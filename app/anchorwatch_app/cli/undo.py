"""`anchorwatch undo`."""

import re

from anchorwatch.history import restore as restoring
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.text import one_line
from anchorwatch.store.sessions import Store
from anchorwatch_app.cli.flags import Json, Session, Switch, Yes
from anchorwatch_app.cli.naming import announce
from anchorwatch_app.cli.output import confirm, print_json, say
from anchorwatch_app.cli.printer import print_page
from anchorwatch_app.cli.restore import PREVIEW, plan_as_json, print_result
from anchorwatch_app.views.restores import undo_preview

_ACTIONS = re.compile(r"#?(\d{1,12})(?:(?:-|\.\.)#?(\d{1,12}))?")


def undo(
    session: Session = "", action: str = "", /, *, dry_run: Switch = False, json: Json = False, yes: Yes = False
) -> int:
    """Take one action's changes out of the files, and keep the edits made since. Shows the diffs and asks first.

    If later edits overlap it, nothing is changed: it shows where, and exits 1.

    Parameters
    ----------
    action
        Its number, or a range such as 40-45.
    dry_run
        Only show the preview.
    """
    if not action and _ACTIONS.fullmatch(session):
        session, action = "", session
    if not (numbers := _ACTIONS.fullmatch(action)):
        raise BadRequest(f"Give an action's number, or a range such as 40-45, not {one_line(action)!r}.")
    log = Store().session(session)
    removal = restoring.plan_without(log, int(numbers[1]), int(numbers[2] or numbers[1]))
    plan, clashes = removal
    if clashes or not json or not (yes or dry_run):
        announce(log, stderr=json)
        print_page(undo_preview(log, removal, PREVIEW), stderr=json)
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
