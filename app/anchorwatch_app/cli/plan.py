"""`anchorwatch plan`"""

import contextlib
import os
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from anchorwatch.ledger import Plan
from anchorwatch.ledger.planning.check_settings import set_checks
from anchorwatch.ledger.verifying.checks import run_check
from anchorwatch.ledger.verifying.suggested_checks import propose_checks
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.text import one_line, plural
from anchorwatch.store.sessions import Store
from anchorwatch.workspace.git import Repository
from anchorwatch_app.cli.flags import Json, Yes
from anchorwatch_app.cli.output import confirm, print_json, say

app = App(name="plan", help="Show or edit a workspace's plan and checks.")

Workspace = Annotated[str, Parameter(name=["--workspace", "-w"], help="The project's folder.")]
Item = Annotated[str, Parameter(help="An item's number, or its exact text.")]
NoRun = Annotated[bool, Parameter(name="--no-run", negative="", help="Do not offer to run the new check.")]


@app.default
def show(*, workspace: Workspace = ".", json: Json = False) -> None:
    """List the plan's items and the checks."""
    store, folder = Store(), _folder(workspace)
    plan = Plan(store, folder)
    status, checks = plan.status(), store.settings(folder).verifier.checks
    if json:
        items = [
            {"id": item.id, "text": item.text, "details": item.details, "check": item.check, "after": item.after}
            | {"verified": by is not None, "round": by and by.round, "session": by and by.session}
            for item, by in status
        ]
        print_json({"workspace": folder, "items": items, "checks": checks, "context": plan.read().context})
        return
    done = sum(by is not None for _, by in status)
    word = "done" if any(by and by.is_only_reviewed for _, by in status) else "verified"
    say(f"{folder}: {done} of {plural(len(status), 'item')} {word}", "bold")
    for item, by in status:
        if by and by.is_only_reviewed:
            say(f"REVIEWED {item.label} (no tests run)", "yellow")
        else:
            say(f"{'VERIFIED' if by else 'open':8} {item.label}", "green" if by else "")
        if item.check:
            say(f"{'':8} check: {item.check}")
        if item.after:
            say(f"{'':8} after: {', '.join(item.after)}")
        if by:
            say(f"{'':8} round {by.round} of session {by.session}", "dim")
    if not status:
        say('Add an item: anchorwatch plan add "TEXT"')
    for command in checks:
        say(f"Check on every claim: {command}")
    if not checks:
        example = next(iter(propose_checks(folder)), "COMMAND")
        say(f'No check runs on every claim. Add one: anchorwatch plan check "{example}"')


@app.command
def add(
    text: str,
    *,
    check: Annotated[str, Parameter(help="A command that passes once the item is done.")] = "",
    workspace: Workspace = ".",
    no_run: NoRun = False,
    yes: Yes = False,
    json: Json = False,
) -> None:
    """Add an item."""
    folder = _folder(workspace)
    item = Plan(Store(), folder).add(text, check)
    print_json({"id": item.id, "text": item.text, "check": item.check}) if json else say(f"Added {item.label}")
    if item.check and not no_run:
        _offer_to_run(item.check, folder, yes, for_item=True)


@app.command(name="import")
def import_items(file: Path, *, workspace: Workspace = ".") -> None:
    """Add the open items of a plan file: Markdown, plain text, prd.json or tasks.json. Known items are skipped."""
    from anchorwatch.ledger.planning.importing import read_plan_file  # Its parser is slow to load.

    found, plan = read_plan_file(file), Plan(Store(), _folder(workspace))
    known = plan.items()
    added = [item for item in plan.change(lambda contents: contents.with_file(found)).items if item not in known]
    say("\n".join(f"Added {item.label}" for item in added) or f"{file} holds no new item. The plan is unchanged.")
    if closed := len(found.drafts) - len(found.open):
        say(f"Skipped {plural(closed, 'ticked item')}.")


@app.command
def edit(
    item: Item,
    *,
    text: str | None = None,
    check: Annotated[str | None, Parameter(help='The item\'s own check, or "" for none.')] = None,
    workspace: Workspace = ".",
    no_run: NoRun = False,
    yes: Yes = False,
) -> None:
    """Change an item's text or check. A verified item is then open again."""
    if text is None and check is None:
        raise BadRequest("Give --text or --check. The plan is unchanged.")
    folder = _folder(workspace)
    say(f"Now {Plan(Store(), folder).edit(item, text=text, check=check).label}")
    if check and not no_run:
        _offer_to_run(check, folder, yes, for_item=True)


@app.command
def remove(item: Item, *, workspace: Workspace = ".") -> None:
    """Remove an item. Its rounds stay in the ledger."""
    say(f"Removed {Plan(Store(), _folder(workspace)).remove(item).label}")


@app.command
def clear(*, workspace: Workspace = ".", yes: Yes = False) -> None:
    """Remove every item."""
    plan = Plan(Store(), _folder(workspace))
    count = plural(len(plan.items()), "item")
    if confirm(f"Remove {count} from the plan?", yes):
        plan.clear()
        say(f"Removed {count}.")


@app.command(name="check")
def change_checks(
    command: str,
    *,
    remove: Annotated[bool, Parameter(negative="", help="Remove the check instead.")] = False,
    workspace: Workspace = ".",
    no_run: NoRun = False,
    yes: Yes = False,
) -> None:
    """Add a check that runs on every claim in this workspace."""
    store, folder, command = Store(), _folder(workspace), command.strip()
    checks = store.settings(folder).verifier.checks
    if not command or (remove and command not in checks):
        raise BadRequest(
            f"There is no check {one_line(command)!r}. `anchorwatch plan` lists them. Nothing was changed."
        )
    others = [each for each in checks if each != command]
    set_checks(store, folder, others if remove else [*others, command])
    say(f"{'Removed' if remove else 'Added'} the check `{command}` in {store.config.path}")
    if not remove and not no_run:
        _offer_to_run(command, folder, yes, for_item=False)


def _folder(workspace: str) -> str:
    folder = os.path.realpath(os.path.expanduser(workspace))
    if not os.path.isdir(folder):
        raise BadRequest(f"{workspace} is not a folder. Give the project's folder as --workspace.")
    store = Store()
    if not store.sessions_in(folder):
        projects = (each for each in Path(folder).parents if store.sessions_in(str(each)))
        if (project := next(projects, Repository(folder).top())) and project != Path(folder):
            warning = f"This plan is for agents started in {folder}. For those started in {project}, go there."
            say(warning, "yellow", stderr=True)
    return folder


def _offer_to_run(command: str, folder: str, yes: bool, for_item: bool) -> None:
    wanted = False
    with contextlib.suppress(BadRequest):  # The check is saved, so no answer just means no.
        wanted = confirm(f"Run `{command}` once now?", yes)
    if not wanted:
        return
    result = run_check(command, folder, os.environ, Store().settings(folder).verifier.timeout)
    if result.outcome == "passed":
        so = ", so it cannot tell when the item is done" if for_item else ""
        say(f"{result.summary}{so}.", stderr=True)
        return
    claims = "claims for this item" if for_item else "every claim"
    say(result.output, stderr=True)
    say(
        f"Warning: it already fails, and will reject {claims} until it passes: {result.summary}.", "yellow", stderr=True
    )
