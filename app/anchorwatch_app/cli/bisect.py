"""`anchorwatch bisect`."""

import math
import os
import shlex
from typing import Annotated, Any

from cyclopts import Parameter

from anchorwatch.history.outages.assessing import require_seen, require_workspace
from anchorwatch.history.review import bisecting
from anchorwatch.history.review.bisecting import Bisection, Trial
from anchorwatch.history.review.states import Move, States
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line, plural
from anchorwatch.session.run.nights import night_of
from anchorwatch.store.diffs import diff_of
from anchorwatch.store.row_filter import RowFilter
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch_app.cli.damage import warn_of_damage
from anchorwatch_app.cli.flags import Json, Session, Switch, Yes
from anchorwatch_app.cli.output import confirm, print_json, say
from anchorwatch_app.cli.paths import as_recorded
from anchorwatch_app.cli.printer import print_diff
from anchorwatch_app.stopping import unwinding_when_stopped

_STYLES = {"passed": "green", "failed": "red", "skipped": "yellow"}
_SHOWN, _DIFF_LINES, _OUTPUT_LINES = 5, 40, 8


def bisect(
    session: Session = "",
    /,
    *,
    check: str,
    since: int | None = None,
    last: Switch = False,
    link: Annotated[tuple[str, ...], Parameter(negative="")] = (),
    timeout: float | None = None,
    unconfined: Switch = False,
    json: Json = False,
    yes: Yes = False,
) -> int:
    """Find the action after which a check began to fail. It runs in a scratch copy, and the workspace is untouched.

    Exits 1 if it finds none.

    Parameters
    ----------
    check
        A shell command that passes before the break and fails now. Exit code 125 skips a state.
    since
        Start after this action, for a check that could not pass before it.
    last
        Step back from the end, one state at a time. It is slower, and proves that the break is the last one.
    link
        A folder that is too large to copy. The check uses the workspace's own, and can write to it.
    timeout
        Seconds after which a run counts as failed. Default: the verifier's timeout.
    unconfined
        Go ahead even where the system cannot keep the check from writing in the real workspace.
    """
    if not check.strip() or (timeout is not None and not timeout > 0):
        raise BadRequest("--check needs a command, and --timeout a number of seconds above 0.")
    log = Store().session(session)
    require_seen(log)
    workspace = _folder_to_copy(log)
    linked = [as_recorded(log, path) for path in link]
    if any(path == "." or os.path.isabs(path) or not os.path.exists(f"{workspace}/{path}") for path in linked):
        raise BadRequest("--link takes a folder inside the workspace.")
    states = States(log, since, workspace)
    warn_of_damage(log)
    if not states.moves:
        when = " after that" if since else ""
        raise BadRequest(f"Session {log.id} changed no file{when}, so there is nothing to try.")
    runs = f"up to {len(states.moves) + 1:,}" if last else f"about {math.ceil(math.log2(len(states.moves))) + 2}"
    say(f"{plural(len(states.moves), 'step')} changed files in {one_line(log.workspace, 500)}.", stderr=True)
    if workspace != log.workspace:
        say(f"That worktree is gone, so they are tried on a copy of {one_line(workspace, 500)}.", stderr=True)
    for path in states.not_rewound:
        say(f"{one_line(path)} is tried only as it is now: it is secret-like or too large.", "yellow", stderr=True)
    if not confirm(f"Run `{mask(check)}` {runs} times, on the agent's code, in a scratch copy?", yes):
        say("Nothing was run.", stderr=True)
        return 1
    with unwinding_when_stopped():
        found = bisecting.bisect(
            log,
            states,
            check,
            timeout=timeout or log.settings().verifier.timeout,
            prove_last=last,
            linked=linked,
            unconfined=unconfined,
            progress=lambda trial: _print_trial(states, trial),
            warn=lambda text: say(text, "yellow", stderr=True),
        )
    if json:
        print_json(_as_json(log, states, found))
    elif found.ending == "found":
        _print_found(found)
    else:
        _print_not_found(found)
    return int(found.ending != "found")


def _folder_to_copy(log: SessionLog) -> str:
    """Landing a run removes its worktree. The operator's own folder then has the same project."""
    if not os.path.isdir(log.workspace) and (night := night_of(log)) and os.path.isdir(night.origin):
        return night.origin
    require_workspace(log)
    return log.workspace


def _print_trial(states: States, trial: Trial) -> None:
    move = states.moves[trial.state - 1]
    place = f"after #{move.anchor}" if move.by_action else f"outside change at #{move.anchor}"
    place = "the start" if trial.state == 0 else "the end" if trial.state == len(states.moves) else place
    detail = trial.problem or (trial.check and trial.check.counts) or ""
    say(f"  {place:<16} {trial.outcome:<8} {detail}".rstrip(), _STYLES[trial.outcome], stderr=True)


def _described(move: Move) -> str:
    [row] = move.log.timeline.rows(RowFilter(seqs=[move.seq]))
    if move.by_action:
        return f"action #{move.anchor}: {row.tool} {row.text}"
    return f"a change that no action made, at #{move.anchor}: {one_line(', '.join(move.paths))}"


def _print_found(found: Bisection) -> None:
    move = found.suspects[-1]
    if len(found.suspects) > 1:
        say(
            f"The check began to fail after one of {len(found.suspects)} steps; the states between were skipped:",
            "bold",
        )
        for each in found.suspects:
            say(f"  {_described(each)}")
    else:
        say(f"The check began to fail after {_described(move)}", "bold")
        [row] = move.log.timeline.rows(RowFilter(seqs=[move.seq]))
        for change in [each for each in move.log.timeline.changes_of(row) if each.outside != move.by_action][:_SHOWN]:
            say(one_line(change.path, 500), "bold")
            print_diff(diff_of(move.log.contents, change, _DIFF_LINES))
    _print_output(found.failure)
    if not found.untried_after:
        say("This is the last step from passing to failing: every later state fails.")
    else:
        alike = "It fails there as it does at the end." if found.fails_as_at_end else "At the end it fails differently."
        say(f"This is one step from passing to failing, and may not be the last. {alike}")
        say(f"{plural(found.untried_after, 'later state was', 'later states were')} not run; --last runs them.", "dim")
    if found.shows_from:
        say(f"The failure that is there at the end first shows after {_described(found.shows_from)}")
        say("Its cause may be any step in between. A narrower check can tell the two failures apart.", "dim")
    elif len(found.suspects) == 1 and move.by_action and os.path.isdir(move.log.workspace):
        say(f"$ anchorwatch undo {shlex.quote(one_line(move.log.id))} {move.anchor}", "cyan")


def _print_not_found(found: Bisection) -> None:
    if found.ending == "passes-at-end":
        say("The check passes at the end of the session, so there is no break to find.", "bold")
    elif found.ending == "cannot-rebuild":
        say("The last states had to be skipped, and the check fails in none of those that were run.", "bold")
    else:
        is_start = found.failure is not None and found.failure.state == 0
        say(f"The check already fails at the {'start' if is_start else 'earliest state that can be rebuilt'}.", "bold")
        _print_output(found.failure)
        say("If it needs something that the agent added, give --since N with an action after which it passed.")


def _print_output(trial: Trial | None) -> None:
    for line in trial.check.output.splitlines()[-_OUTPUT_LINES:] if trial and trial.check else ():
        say(f"  | {line[:200]}", "dim")


def _as_json(log: SessionLog, states: States, found: Bisection) -> dict[str, Any]:
    move = found.suspects[-1] if found.suspects else None
    return {
        "anchor": move.anchor if move and move.by_action else None,
        "session": move.log.id if move else log.id,
        "outcome": found.ending,
        "step": move and _described(move),
        "paths": move.paths if move else [],
        "candidates": [each.anchor for each in found.suspects if each.by_action],
        "last": bool(move) and not found.untried_after,
        "sameFailure": found.fails_as_at_end,
        "endFailureFrom": found.shows_from and found.shows_from.anchor,
        "runs": sum(trial.check is not None for trial in found.trials),
        "skipped": [states.moves[each.state - 1].anchor if each.state else 0 for each in found.trials if each.problem],
        "notRewound": states.not_rewound,
        "output": found.failure.check.output if found.failure and found.failure.check else None,
    }
