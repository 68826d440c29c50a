"""`anchorwatch install` and `uninstall`."""

import shlex
import sys
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from anchorwatch.model.errors import BadRequest
from anchorwatch.model.text import one_line, plural
from anchorwatch.store.diffs import diff_bytes
from anchorwatch.store.sessions import Store
from anchorwatch.workspace.processes import is_driving
from anchorwatch_app.cli.flags import Yes
from anchorwatch_app.cli.output import ask, say
from anchorwatch_app.cli.printer import print_diff
from anchorwatch_app.cli.welcome import welcome
from anchorwatch_app.views.text import from_home
from anchorwatch_plugin.hosts.registry import HOST_NAMES, find_host
from anchorwatch_plugin.installing import Installation, Replacement

if TYPE_CHECKING:
    Host = str
else:
    Host = Literal[HOST_NAMES]
DryRun = Annotated[bool, Parameter(negative="", help="Show the change, with its diff, and stop.")]
Diff = Annotated[bool, Parameter(negative="", help="Show the diff of each of the host's files.")]
_VERIFIER = (
    "Agents will be offered a verifier, and told to call it before they say that work\n"
    "is done. Each verification is a fresh run of the agent's own model, so it\n"
    "costs tokens. Recording costs none."
)


def install(host: Host | None = None, /, *, yes: Yes = False, diff: Diff = False, dry_run: DryRun = False) -> int:
    """Add the plugin to a host. Says what it will change, backs up what it edits, and is safe to repeat.

    Parameters
    ----------
    host
        Default: every host found on this machine.
    """
    named = {name: found for name in ([host] if host else HOST_NAMES) if (found := find_host(name))}
    hosts = {name: found for name, found in named.items() if host or found.is_present()}
    plans = {name: found.plan_install() for name, found in hosts.items()}
    if not plans:
        raise BadRequest(f"No host was found. Install one, or name it: anchorwatch install {'|'.join(HOST_NAMES)}")
    was_in_use = any(each.is_installed() for each in hosts.values())
    for name, plan in plans.items():
        _summarise(name, plan, hosts[name].additions, with_diff=diff or dry_run)
    if is_due := any(plan.pending for plan in plans.values()):
        say(f"\n{_VERIFIER}\n")
    if is_due and dry_run:
        return 0
    if not _agreed(list(plans.values()), yes):
        return 1
    for name, plan in plans.items():
        _apply(name, plan, "installed")
    if is_due and not was_in_use:
        welcome(can_ask=sys.stdin.isatty() and not yes)
    return 0


def uninstall(host: Host, /, *, yes: Yes = False, diff: Diff = False, dry_run: DryRun = False) -> int:
    """Remove the plugin from a host, and nothing else. Recorded sessions stay.

    Parameters
    ----------
    host
        The host to remove it from.
    """
    found = find_host(host)
    assert found is not None
    for summary in Store().summaries():
        if summary.info and summary.info.host == host and is_driving(summary.night):
            stop = f"anchorwatch stop {shlex.quote(one_line(summary.info.id))}"
            say(
                f"A run is at work in {host}, and will fail without the plugin. To end it: {stop}",
                "yellow",
            )
    return carry_out(host, found.plan_uninstall(), "uninstalled", yes, dry_run, with_diff=diff)


def carry_out(host: str, plan: Installation, done: str, yes: bool, dry_run: bool, *, with_diff: bool = False) -> int:
    _summarise(host, plan, "", with_diff=with_diff or dry_run)
    if plan.pending and dry_run:
        return 0
    if not _agreed([plan], yes):
        return 1
    _apply(host, plan, done)
    return 0


def _summarise(host: str, plan: Installation, additions: str, *, with_diff: bool) -> None:
    if plan.pending:
        say(f"{host}: adds {additions}" if additions else f"{host}:", "bold")
    for (verb, folder), count in Counter((_verb(each), each.path.parent) for each in plan.pending if each.ours).items():
        say(f"  {verb:<7}{plural(count, 'file')} of ours in {from_home(str(folder))}")
    for each in plan.pending:
        if not each.ours:
            signs = Counter(line[:1] for line in _diff_of(each).splitlines())
            backup = "; a backup is kept" if each.before is not None else ""
            say(f"  {_verb(each):<7}{from_home(str(each.path))}  (+{signs['+']} -{signs['-']} lines{backup})")
            if with_diff:
                print_diff(_diff_of(each))


def _agreed(plans: Sequence[Installation], yes: bool) -> bool:
    pending = [each for plan in plans for each in plan.pending]
    while pending and not yes:
        answer = ask("Make these changes? [y/N, or d to see the diff]")
        if answer in ("y", "yes"):
            break
        if answer != "d":
            say("Nothing was changed.")
            return False
        for each in pending:
            say(f"{_verb(each)} {each.path}", "bold")
            if not each.ours:
                print_diff(_diff_of(each))
    return True


def _apply(host: str, plan: Installation, done: str) -> None:
    for backup in plan.apply():
        say(f"Backup: {from_home(str(backup))}", "dim")
    say(f"{host}: {done}." if plan.pending else f"{host}: already {done}; nothing to change.", "green")
    for note in plan.notes:
        say(note)


def _verb(replacement: Replacement) -> str:
    return "remove" if replacement.after is None else "create" if replacement.before is None else "edit"


def _diff_of(replacement: Replacement) -> str:
    return diff_bytes(replacement.before or b"", replacement.after or b"")
