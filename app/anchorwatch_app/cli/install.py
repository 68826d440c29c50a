"""`anchorwatch install` and `uninstall`."""

from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from anchorwatch.model.errors import BadRequest
from anchorwatch.store.diffs import diff_bytes
from anchorwatch_app.cli.flags import Yes
from anchorwatch_app.cli.output import confirm, say
from anchorwatch_app.cli.printer import print_diff
from anchorwatch_plugin.hosts.registry import HOST_NAMES, find_host
from anchorwatch_plugin.installing import Installation

if TYPE_CHECKING:
    Host = str
else:
    Host = Literal[HOST_NAMES]
DryRun = Annotated[bool, Parameter(negative="", help="Show the change and stop.")]


def install(host: Host | None = None, /, *, yes: Yes = False, dry_run: DryRun = False) -> int:
    """Add the plugin to a host. Shows the change first, backs up what it edits, and is safe to repeat.

    Parameters
    ----------
    host
        Default: every host found on this machine.
    """
    hosts = {name: found for name in ([host] if host else HOST_NAMES) if (found := find_host(name))}
    plans = {name: found.plan_install() for name, found in hosts.items() if host or found.is_present()}
    if not plans:
        raise BadRequest(f"No host was found. Install one, or name it: anchorwatch install {'|'.join(HOST_NAMES)}")
    return max(carry_out(name, plan, "installed", yes, dry_run) for name, plan in plans.items())


def uninstall(host: Host, /, *, yes: Yes = False, dry_run: DryRun = False) -> int:
    """Remove the plugin from a host, and nothing else. Recorded sessions stay.

    Parameters
    ----------
    host
        The host to remove it from.
    """
    found = find_host(host)
    assert found is not None
    return carry_out(host, found.plan_uninstall(), "uninstalled", yes, dry_run)


def carry_out(host: str, plan: Installation, done: str, yes: bool, dry_run: bool) -> int:
    for each in plan.pending:
        verb = "remove" if each.after is None else "create" if each.before is None else "edit"
        say(f"{host}: {verb} {each.path}", "bold")
        if not each.ours:
            print_diff(diff_bytes(each.before or b"", each.after or b""))
    if plan.pending:
        if dry_run:
            return 0
        if not confirm("Make these changes?", yes):
            say("Nothing was changed.")
            return 1
        for backup in plan.apply():
            say(f"Backup: {backup}", "dim")
    say(f"{host}: {done}." if plan.pending else f"{host}: already {done}; nothing to change.", "green")
    for note in plan.notes:
        say(note)
    return 0
