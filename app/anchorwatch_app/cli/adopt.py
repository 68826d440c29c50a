"""`anchorwatch adopt`."""

import contextlib
import shlex
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace
from rich.progress import Progress as Bars

from anchorwatch.model.text import one_line, plural
from anchorwatch.session import adoption
from anchorwatch.session.adoption import AdoptionReport
from anchorwatch.store.index import Progress
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch_app.cli.flags import Json, Session, Switch, Yes
from anchorwatch_app.cli.naming import announce
from anchorwatch_app.cli.output import print_json, say, terminal
from anchorwatch_app.cli.printer import print_page
from anchorwatch_app.views.adoption import adoption_page
from anchorwatch_app.views.extent import Extent

_EXTENT = Extent(max_items=20, max_diffs=0, the_rest="--json lists them")


def adopt(
    session: Session = "", /, *, dry_run: Switch = False, brief: Switch = False, json: Json = False, yes: Yes = False
) -> None:
    """Judge a dead session from the disk, and take it over. Nothing is restored or stopped, so nothing is asked.

    The workspace's next new session continues it. Adopting twice changes nothing.

    Parameters
    ----------
    dry_run
        Only show the report.
    brief
        Also show what the agent will be told.
    """
    log = Store().session(session)
    announce(log, stderr=json or brief)
    with progress_bar() as progress:
        report = adoption.assess(log, progress) if dry_run else adoption.adopt(log, progress)
    if json:
        extra = {"brief": adoption.preview_brief(log, report)} if brief else {}
        print_json(msgspec.to_builtins(replace(report, chain=adoption.fingerprint_chain(log))) | extra)
        return
    print_report(log, report)
    if brief:
        say(f"\n{adoption.preview_brief(log, report)}\n")
    if not dry_run:
        say(f"{'Adopted' if report.adopted else 'Already adopted'}. The workspace's next new session continues it.")
    _print_next_steps(log, report)


@contextlib.contextmanager
def progress_bar() -> Iterator[Progress]:
    """Shown on a terminal, and only while a session's index is being rebuilt."""
    console = terminal(stderr=True)
    with Bars(console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False) as bars:
        task = bars.add_task("Reading actions", visible=False)
        yield lambda done, total: bars.update(task, completed=done, total=total, visible=True, refresh=True)


def print_report(log: SessionLog, report: AdoptionReport) -> None:
    print_page(adoption_page(log, report, _EXTENT))


def _print_next_steps(log: SessionLog, report: AdoptionReport) -> None:
    if report.state == "live":
        return
    if successor := adoption.successor_of(log):
        say(f"Session {one_line(successor.id)} has continued it.")
        return
    name = shlex.quote(one_line(log.id))
    if report.changed:
        say(f"To put back {plural(len(report.changed), 'file')}: anchorwatch restore {name} --recorded", "dim")
    for each in report.open:
        if each.settled == "unknown":
            say(
                f"To see what #{each.anchor} may have changed: anchorwatch restore {name} --anchor {each.anchor}", "dim"
            )
    if report.processes:
        say(f"To stop what is running: anchorwatch processes {name} --stop", "dim")
    say(f"To carry on: anchorwatch resume {name}", "dim")
