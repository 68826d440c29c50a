"""`anchorwatch import`."""

import os
from pathlib import Path

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from anchorwatch.session.importing.finding import Found, find_sessions
from anchorwatch.session.importing.running import Result, import_sessions
from anchorwatch.store.sessions import Store
from anchorwatch_app.cli.flags import Json, Switch, Yes
from anchorwatch_app.cli.output import confirm, print_json, say, terminal
from anchorwatch_app.views.imports import found_lines, result_lines
from anchorwatch_plugin.hosts.registry import all_own_logs

_MOST_WORKERS, _PROBLEMS_SHOWN = 8, 5
_NEXT = "Next: `anchorwatch search TEXT`, `anchorwatch status --by day`, or `anchorwatch` for the console."


def import_logs(path: Path | None = None, /, *, yes: Yes = False, dry_run: Switch = False, json: Json = False) -> int:
    """Read the hosts' own logs of sessions that anchorwatch did not see. Run it again to pick up what is new.

    The logs are never written to. The disk was not seen, so these actions are UNCHECKED and cannot be restored.

    Parameters
    ----------
    path
        A log, a folder of logs, or a project's folder. Default: all that Claude Code, Codex, DSH and opencode keep.
    dry_run
        Show what was found, and stop.
    """
    store = Store()
    found = find_sessions(store, all_own_logs(), path)
    for line in found_lines(found, path):
        say(line, stderr=json)
    results: list[Result] = []
    if found.sessions and not dry_run:
        if not confirm("Import them?", yes):
            say("Nothing was imported.", stderr=json)
            return 1
        results = _import_with_a_bar(store, found)
        for line in result_lines(results):
            say(line, stderr=json)
        if any(each.is_stored for each in results):
            say(_NEXT, stderr=json)
    if json:
        print_json(_as_json(found, results))
    problems = [each.problem for each in results if each.problem]
    for problem in problems[:_PROBLEMS_SHOWN]:
        say(problem, "yellow", stderr=True)
    if more := problems[_PROBLEMS_SHOWN:]:
        say(f"… and {len(more):,} more; --json lists them. Importing again tries only these.", "yellow", stderr=True)
    return 1 if problems else 0


def _import_with_a_bar(store: Store, found: Found) -> list[Result]:
    columns = TextColumn("Importing"), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    console = terminal(stderr=True)
    # With no thread of its own, since the workers are forked.
    with Progress(
        *columns, console=console, transient=True, auto_refresh=False, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=sum(each.size for each in found.sessions))
        workers = min(os.cpu_count() or 1, _MOST_WORKERS)
        return import_sessions(store, found, lambda done, _: bar.update(task, completed=done, refresh=True), workers)


def _as_json(found: Found, results: list[Result]) -> dict[str, object]:
    imported = [
        {
            "session": each.past.id,
            "host": each.past.host,
            "workspace": each.past.workspace,
            "anchors": each.actions,
            "tokens": each.spent.tokens,
            "cost": each.spent.cost,
            "falsePasses": each.false_passes,
            "unreadableLines": each.unreadable,
        }
        for each in results
        if each.is_stored
    ]
    problems = [each.problem for each in results if each.problem]
    return {"found": len(found.sessions), "skipped": dict(found.skipped), "imported": imported, "problems": problems}
