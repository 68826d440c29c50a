"""`anchorwatch gc`, `unpack` and `purge`."""

from typing import Annotated

from cyclopts import Parameter, validators

from anchorwatch.history import upkeep
from anchorwatch.history.upkeep import Collected, Purge, collect, megabytes, plan_path_purge, plan_session_purge
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.text import one_line, plural
from anchorwatch.store.sessions import Store
from anchorwatch.store.space import MEGABYTE
from anchorwatch_app.cli.flags import Json, Switch, Yes, session_ids
from anchorwatch_app.cli.output import confirm, print_json, say

Size = Annotated[float | None, Parameter(validator=validators.Number(gte=0, lte=1e9))]


def gc(
    *, down_to: Size = None, pack: bool = True, dry_run: Switch = False, json: Json = False, yes: Yes = False
) -> None:
    """Pack the ended sessions, and near the quota drop the oldest unneeded file contents. It asks nothing.

    No verdict is lost unless `retention_days` is set, and running sessions are safe.

    Parameters
    ----------
    down_to
        The size for the contents, in megabytes. Default: what leaves a quarter of the quota free.
    pack
        Put each ended session's anchors into one file.
    dry_run
        Only say what would go.
    """
    target = None if down_to is None else int(down_to * MEGABYTE)
    collected = collect(Store(), dry_run=dry_run, down_to=target, pack=pack)
    if json:
        print_json(collected)
    else:
        _print_collected(collected, dry_run)


def unpack(session: Annotated[str, Parameter(completer=session_ids)] = "", /) -> int:
    """Give a packed session its anchor folders again, for a program or a person that reads the files."""
    log = Store().session(session)
    damaged = upkeep.unpack(log)
    say(f"Unpacked into {log.dir / 'anchors'}")
    if damaged:
        say(f"Damaged, and left in the pack: {one_line(', '.join(damaged), 500)}", "yellow", stderr=True)
    return int(bool(damaged))


def purge(
    session: Annotated[str | None, Parameter(completer=session_ids)] = None,
    /,
    *,
    path: str | None = None,
    dry_run: Switch = False,
    json: Json = False,
    yes: Yes = False,
) -> int:
    """Delete a session, or every stored copy of one file, for good. The workspace is not touched.

    Parameters
    ----------
    session
        The session to delete, with the contents that only it uses.
    path
        The file whose copies to delete, from every session.
    dry_run
        Only say what would go.
    """
    if bool(session) == bool(path):
        raise BadRequest("Name either a session or a --path. Nothing was deleted.")
    store = Store()
    plan = plan_session_purge(store, session) if session else plan_path_purge(store, path or "")
    if plan.session is None and not plan.copies:
        say(f"The store holds no copy of {one_line(plan.path or '', 500)}.", stderr=json)
    else:
        say(f"This deletes {_described(plan)}.", "bold", stderr=json)
        for note in plan.notes:
            say(note, stderr=json)
        if not dry_run:
            if not confirm("It cannot be undone. Delete?", yes):
                say("Nothing was deleted.", stderr=json)
                return 1
            plan = upkeep.purge(store, plan)
            say("Deleted.", "green", stderr=json)
    if json:
        print_json({"session": plan.session, "path": plan.path, "dropped": len(plan.copies), "freed": plan.size})
    return 0


def _print_collected(collected: Collected, dry_run: bool) -> None:
    if collected.expired:
        say(f"{'Would delete' if dry_run else 'Deleted'} {plural(collected.expired, 'session')} past retention_days.")
    if collected.packed:
        say(f"{'Would pack' if dry_run else 'Packed'} {plural(collected.packed, 'ended session')}.")
    if collected.encrypted:
        say(f"Encrypted {plural(collected.encrypted, 'copy', 'copies')} that had been stored in clear.")
    if collected.dropped:
        what = f"{plural(collected.dropped, 'copy', 'copies')}, {megabytes(collected.freed)}"
        history = f" That includes {plural(collected.history, 'past version')} for restores and diffs."
        say(f"{'Would drop' if dry_run else 'Dropped'} {what}.{history if collected.history else ''}")
    else:
        say("Nothing to drop.")
    if collected.excess:
        advice = "`anchorwatch purge SESSION` frees a session's share."
        say(f"{megabytes(collected.excess)} over the target stay: running or recent sessions need them. {advice}")
    for warning in collected.warnings:
        say(warning, "yellow", stderr=True)
    say(str(collected.usage), "dim")


def _described(plan: Purge) -> str:
    copies = f"{plural(len(plan.copies), 'stored copy', 'stored copies')} ({megabytes(plan.size)})"
    if plan.session:
        return f"session {one_line(plan.session)}: its actions, its ledger and {copies}"
    return f"{copies}: every version of {one_line(plan.path or '', 500)}, and any that no record names"
