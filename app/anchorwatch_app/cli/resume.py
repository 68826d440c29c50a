"""`anchorwatch resume`."""

import sys
from typing import Annotated

from cyclopts import Parameter

from anchorwatch.model.errors import BadRequest
from anchorwatch.session import adoption
from anchorwatch.session.adoption import resuming
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch_app.cli.adopt import print_report, progress_bar
from anchorwatch_app.cli.flags import Json, Session, Switch, Yes
from anchorwatch_app.cli.naming import announce
from anchorwatch_app.cli.output import confirm, print_json, say
from anchorwatch_plugin.hosts.registry import find_host


def resume(
    session: Session = "",
    /,
    *,
    fresh: Switch = False,
    prompt: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    dry_run: Switch = False,
    json: Json = False,
    yes: Yes = False,
) -> int:
    """Adopt a session, then start its host on it with the recorded profile, model and permission flags.

    The command is shown first, and on a terminal you are asked. The exit code is the host's.

    Parameters
    ----------
    fresh
        Start a new session that continues this one, with the brief and none of the old conversation.
    prompt
        What to say to the agent. Default: to carry on.
    dry_run
        Only show the report and the command.
    """
    log = Store().session(session)
    announce(log, stderr=True)
    with progress_bar() as progress:
        report = adoption.assess(log, progress)
    plan = resuming.plan_resume(log, find_host(log.info.host), fresh=fresh, prompt=prompt)
    if json:
        _print_json(log, plan)
    else:
        print_report(log, report)
        for line in filter(None, (plan.note, plan.line)):
            say(line)
    if plan.problem:
        raise BadRequest(f"{plan.problem} Nothing was changed.")
    if dry_run:
        return 0
    # In a script there is no one to ask, and what is on stdin belongs to the host.
    if sys.stdin.isatty() and not confirm("Adopt the session and run this?", yes):
        say("Nothing was changed.", stderr=json)
        return 1
    return resuming.resume(log, plan, stdout=sys.stderr if json else None)


def _print_json(log: SessionLog, plan: resuming.Resumption) -> None:
    launch = plan.launch
    fields = {"command": launch.command, "cwd": launch.cwd, "env": launch.env} if launch else {"command": None}
    print_json({"session": log.id, "fresh": plan.fresh, **fields, "problem": plan.problem or None})
