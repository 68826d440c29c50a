"""`anchorwatch demo`"""

import sys
from typing import Annotated

from cyclopts import Parameter

from anchorwatch.model.errors import AnchorwatchError, BadRequest
from anchorwatch.model.text import plural
from anchorwatch.monitor.runs import TurnAssessor
from anchorwatch.session.run.landing import Landing
from anchorwatch.session.run.runner import Runner
from anchorwatch_app.cli.demo_printer import Printer
from anchorwatch_app.cli.output import say
from anchorwatch_app.cli.printer import print_page
from anchorwatch_app.cli.run_progress import describe, showing_progress
from anchorwatch_app.demo.host import SESSION
from anchorwatch_app.demo.night import SkippingClock, prepare_night
from anchorwatch_app.demo.sandbox import scratch_sandbox
from anchorwatch_app.demo.scoring import Mark
from anchorwatch_app.demo.story import Story
from anchorwatch_app.views.landing import landed_page, landing_preview
from anchorwatch_app.views.runs import end_page
from anchorwatch_plugin.hosts.registry import HOST_NAMES

_HEADLESS = "Print the stream instead. Exit 1 if a planted fault is missed or an honest action is flagged."
_NIGHT = "Show a plan becoming a branch, through a false claim, a usage limit, a crash and a question."


def demo(
    *,
    headless: Annotated[bool, Parameter(negative="", help=_HEADLESS)] = False,
    night: Annotated[bool, Parameter(negative="", help=_NIGHT)] = False,
) -> None:
    if night:
        _show_night()
        return
    if not headless and not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise BadRequest("The demo's console needs a terminal. `anchorwatch demo --headless` prints to a pipe.")
    with scratch_sandbox() as sandbox:
        sandbox.start_agent()
        log = sandbox.store.session(SESSION)
        if headless:
            _conclude(Story(sandbox, log, Printer(log)).play())
            return
        from anchorwatch_app.demo.console import playing_story  # Only this way of watching needs Textual.

        with playing_story(sandbox, log) as console:
            console.run()
        if console.return_code:
            sys.exit(console.return_code)
    say("The demo's scratch folder is gone. To supervise a real agent:")
    say(f"  anchorwatch install HOST    {', '.join(HOST_NAMES)}")
    say("  anchorwatch                 the console, in another terminal")


def _show_night() -> None:
    with scratch_sandbox() as sandbox:
        say("A scripted agent, and the real `anchorwatch run`. The demo's clock jumps over each wait.\n", "italic")
        prepared = prepare_night(sandbox)
        say("$ anchorwatch run --plan PLAN.md --worktree", "bold")
        describe(prepared, stderr=False)
        say("")
        with showing_progress(sandbox.store, night := prepared.night, stderr=False) as progress:
            prepared.begin(progress)
            result = Runner(sandbox.store, night, prepared.host, (), TurnAssessor(), progress, SkippingClock()).run()
        print_page(end_page(night, result, ""))
        say("\n$ anchorwatch land", "bold")
        print_page(landing_preview(landing := Landing(sandbox.store, night)))
        print_page(landed_page(landing, landed := landing.land()))
    if [item.state for item in result.items] != ["verified", "verified", "set-aside"] or landed.outcome != "landed":
        raise AnchorwatchError("The demo failed: two items should have been landed, and one set aside.")
    say('\nWith a real agent:  anchorwatch run --plan PLAN.md --check "pytest -q" --worktree')


def _conclude(marks: list[Mark]) -> None:
    say("\nThe record, held against what was really done", "bold")
    for mark in marks:
        say(f"  {mark.word:9}{mark.text}", "" if mark.passed else "bold red")
    if failures := sum(not mark.passed for mark in marks):
        raise AnchorwatchError(
            f"The demo failed: the record is wrong in {plural(failures, 'place')}, in capitals above."
        )
    say("Every planted fault was caught, and no honest action was flagged.", "bold green")
