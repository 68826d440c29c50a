"""`anchorwatch restore`."""

import shlex
from typing import Any

from anchorwatch.history import restore as restoring
from anchorwatch.history.gaps import Gaps
from anchorwatch.history.restore import Restored, RestorePlan
from anchorwatch.history.restore.history import last_restored
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.file_names import real_path
from anchorwatch.model.text import one_line
from anchorwatch.model.times import read_time
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch_app.cli.adopt import progress_bar
from anchorwatch_app.cli.flags import Json, Session, Switch, Yes
from anchorwatch_app.cli.naming import announce, session_and_paths
from anchorwatch_app.cli.output import confirm, print_json, say
from anchorwatch_app.cli.printer import print_page
from anchorwatch_app.views.document import (
    Paragraph,
)
from anchorwatch_app.views.extent import Extent
from anchorwatch_app.views.restores import restore_outcome, restore_preview

PREVIEW = Extent(max_items=100, max_diffs=30, max_lines=200, the_rest="--dry-run --json lists them")
_OUTCOME = Extent(max_items=100)


def restore(
    session: Session = "",
    /,
    *paths: str,
    at: str | None = None,
    prompt: int | None = None,
    anchor: int | None = None,
    verified: Switch = False,
    recorded: Switch = False,
    undo: Switch = False,
    number: int | None = None,
    force: Switch = False,
    dry_run: Switch = False,
    json: Json = False,
    yes: Yes = False,
) -> int:
    """Put files back as they were. Shows the diffs and asks first, and keeps a safety copy so that it can be undone.

    Exits 1 if any file was not put back.

    Parameters
    ----------
    paths
        Files or folders: from here if you are in the workspace, else from its root. Default: all that are concerned.
    at
        As at this time, such as 14:00, "20 min ago" or "yesterday 22:00".
    prompt
        As before this prompt. The first is 1.
    anchor
        As before this anchor. With no paths, the files that it changed.
    verified
        As at the last verified round.
    recorded
        As last recorded: undo what changed while the session was down.
    undo
        As before the last restore. Repeat it to go further back.
    number
        With --undo: as before this restore. An undo is a restore too.
    force
        Also replace files that have changed since the session last recorded them. --yes does not.
    dry_run
        Only show the preview.
    """
    goals = [at is not None, prompt is not None, anchor is not None, verified, recorded, undo]
    if goals.count(True) != 1 or (number is not None and not undo):
        raise BadRequest(
            "Say how far back, with one of --at TIME, --prompt N, --anchor N, --verified, --recorded "
            "and --undo [--number N]."
        )
    if undo and not session and number is None and (restored := last_restored(Store(), real_path("."))):
        session = restored.id
    log, names = session_and_paths(session, paths)
    with progress_bar() as progress:
        log.summary(progress)
    if at is not None:
        plan = restoring.plan_at(log, read_time(at), names)
    elif prompt is not None:
        plan = restoring.plan_before_prompt(log, prompt, names)
    elif anchor is not None:
        plan = restoring.plan_before(log, anchor, names)
    elif undo:
        plan = restoring.plan_undo(log, number, names)
    else:
        plan = restoring.plan_to_verified(log, names) if verified else restoring.plan_to_recorded(log, names)
    if not json or not (yes or dry_run):
        announce(log, stderr=json)
        print_page(restore_preview(log, plan, PREVIEW), stderr=json)
    if anchor is not None and (unseen := log.timeline.gaps(anchor)):
        say(str(Gaps(log.id, unseen)), "yellow", stderr=True)
    for caveat in plan.caveats:
        say(caveat, "yellow", stderr=True)
    refused = bool(plan.conflicts) and not force
    if dry_run:
        if json:
            print_json(plan_as_json(log, plan, None))
        return int(refused or bool(plan.skipped))
    if plan.amount and not refused and not confirm(f"Restore {plan.amount}?", yes):
        say("Nothing was changed.", stderr=json)
        return 1
    done = restoring.apply(log, plan, force=force)
    if json:
        print_json(plan_as_json(log, plan, done))
    else:
        print_result(log, plan, done)
    return int(bool(done.skipped))


def print_result(log: SessionLog, plan: RestorePlan, done: Restored) -> None:
    print_page(map(Paragraph, restore_outcome(plan, done, _OUTCOME)))
    if done.number:
        say(f"To undo it: anchorwatch restore {shlex.quote(one_line(log.id))} --undo --number {done.number}", "dim")


def plan_as_json(log: SessionLog, plan: RestorePlan, done: Restored | None) -> dict[str, Any]:
    steps = [
        {"path": step.path, "action": step.verb, "conflict": step.conflict or None}
        | ({} if done else {"diff": restoring.diff_of_step(log, step)})
        for step in plan.steps
    ]
    return {
        "session": log.id,
        "goal": plan.goal,
        "steps": steps,
        "restore": done.number if done else None,
        "restored": [{"path": change.path} for change in done.changes] if done else [],
        "skipped": (done or plan).skipped,
        "left": plan.left,
        "folders": list(plan.folders),
        "refs": [step.ref for step in (done or plan).refs],
    }
