"""The `anchorwatch` command. Each command's module is imported only when it runs."""

import atexit
import difflib
import io
import os
import sys
from gc import freeze
from typing import Any

from cyclopts import App, CycloptsError, Group, Parameter

from anchorwatch import __version__
from anchorwatch.model.collector import collect_seldom
from anchorwatch.model.errors import AnchorwatchError, UnknownSession
from anchorwatch.model.text import printable
from anchorwatch_app.cli.waiting import showing_waits

_COMMANDS = {
    "Start here": {
        "demo": ("demo:demo", "Watch a scripted agent being caught out. Needs no key."),
        "install": ("install:install", "Add anchorwatch to your agent's host."),
        "status": ("status:status", "List sessions, those that need you first."),
        "diff": ("diff:diff", "Print all that a session changed, as a patch."),
        "restore": ("restore:restore", "Put files back as they were at a time, prompt or action."),
        "run": ("run:run", "Keep an agent on a task until it is verified."),
    },
    "Watch": {
        "log": ("log:log", "Print a session's conversation, and each action's verdict."),
        "search": ("search:search", "Find a text in every session's prompts, messages, commands and paths."),
        "ack": ("acknowledge:ack", "Acknowledge all that a session needs you for."),
        "epochs": ("epochs:epochs", "Measure epochs, and compare A/B arms."),
        "report": ("report:report", "Write a session up as Markdown or HTML."),
        "check": ("check:check", "Exit non-zero if a session has loose ends."),
        "export": ("export:export", "Send a session to an OpenTelemetry collector."),
    },
    "Protect and steer": {
        "protect": ("protect:protect", "Hold calls that would lose work, or ask what a command would lose."),
        "allow": ("protect:allow", "Let a held call run, this once."),
        "deny": ("protect:deny", "Deny a held call."),
        "pause": ("steer:pause", "Hold the agent before its next call."),
        "unpause": ("steer:unpause", "Let a paused agent go on."),
        "say": ("steer:say", "Send the agent a message, or answer its question."),
        "stop": ("steer:stop", "End the agent's turn, and the run that drives it."),
    },
    "Review": {
        "land": ("land:land", "Merge a run's verified commits into your branch."),
        "blame": ("blame:blame", "Show which session and prompt wrote each line of a file."),
        "bisect": ("bisect:bisect", "Find the action after which a check began to fail."),
        "undo": ("undo:undo", "Take out one action, and keep the edits made since."),
    },
    "Verify": {
        "ledger": ("ledger:ledger", "Show verified progress, rejected claims and what is left."),
        "verify": ("verify:verify", "Verify a claim by hand."),
        "plan": ("plan:app", "Show or edit a workspace's plan and checks."),
    },
    "Recover": {
        "adopt": ("adopt:adopt", "Judge a dead session from the disk, and take it over."),
        "resume": ("resume:resume", "Adopt a session, then start its host on it."),
        "processes": ("processes:processes", "List, or stop, the processes that a session left."),
    },
    "Set up": {
        "import": ("importing:import_logs", "Read the hosts' own logs of the sessions from before."),
        "uninstall": ("install:uninstall", "Remove the plugin from a host."),
        "doctor": ("doctor:doctor", "Check the store, the settings and each host's plugin."),
        "completion": ("completion:completion", "Print the completion script for a shell."),
        "presets": ("presets:app", "Manage the A/B presets of the re-anchor experiment."),
        "gc": ("gc:gc", "Pack ended sessions, and drop the oldest unneeded contents."),
        "unpack": ("gc:unpack", "Give a packed session its anchor folders again."),
        "purge": ("gc:purge", "Delete a session, or every stored copy of one file."),
    },
    "For agents": {
        "serve": ("serve:serve", "Speak JSON-RPC on stdio."),
        "mcp": ("mcp:mcp", "Offer the ledger tools over MCP on stdio."),
    },
}
_DIFFERENCES = {
    "Review": "`restore` goes back in time; `undo` takes out one action and keeps later ones.",
    "Recover": "`adopt` settles a dead session; `resume` also restarts its agent; `run --continue` keeps it going.",
}
_NAMES = [name for commands in _COMMANDS.values() for name in commands]
# `doctor` lists the mistakes in config.toml itself, and the others read no setting or have no operator to tell.
_NOT_WARNED = ("doctor", "completion", "demo", "serve", "mcp")
_KEEP_THE_TERMINAL = ("demo", "resume", "serve", "mcp")
_ON_WINDOWS = sys.platform == "win32"
_NEEDS_UNIX = "{} needs Linux or macOS. On Windows, run anchorwatch and your agent in WSL."
_INTERRUPTED = 130
_CUT_OFF = 141  # As if by SIGPIPE. Never 0, which from `check` would mean that all is well.
_FIRST_STEPS = (
    "New here? `anchorwatch demo` shows it at work, and `anchorwatch install` adds it to your agent. "
    "`anchorwatch COMMAND --help` explains a command."
)


def build_app(*, with_console: bool = True) -> App:
    options = Group("Options", sort_key=len(_COMMANDS) + 1)
    app = App(
        name="anchorwatch",
        version=__version__,
        help="Supervise a coding agent by believing the disk, not the agent. With no command, open the console.",
        help_epilogue=_FIRST_STEPS if with_console else "",
        default_parameter=Parameter(show_default=_shown_default),
        group_arguments=Group("Arguments", sort_key=len(_COMMANDS)),
        group_parameters=options,
    )
    if with_console:
        from anchorwatch_app.cli.console import console

        app.default(console)
    app["--help"].group = app["--version"].group = options
    for place, (title, commands) in enumerate(_COMMANDS.items()):
        group = Group(title, sort_key=place, help=_DIFFERENCES.get(title, ""))
        for order, (name, (target, summary)) in enumerate(commands.items()):
            app.command(f"{__name__}.{target}", name=name, help=summary, group=group, sort_key=order)
    return app


def _shown_default(value: object) -> Any:
    """That a flag is off, or an option empty, goes without saying."""
    return str(value) if value else None


def _prepare_warnings() -> None:
    from anchorwatch.store.locks import announce_waits
    from anchorwatch.store.sessions import Store

    announce_waits(_tell)
    if warning := Store().config.warning():
        _tell(f"warning: {warning}")


def _tell(text: str) -> None:
    print(f"anchorwatch: {printable(text)}", file=sys.stderr, flush=True)


def _start_a_run(app: App) -> None:
    """Its exit code 1 means that the work is not verified, so wrong usage needs another."""
    from anchorwatch.session.run.continuing import WRONG_USAGE
    from anchorwatch_app.cli.run import with_host_words

    try:
        app(with_host_words(sys.argv[1:]), exit_on_error=False)
    except CycloptsError:
        sys.exit(WRONG_USAGE)


def main() -> None:
    collect_seldom()
    atexit.register(freeze)  # The collections on the way out take a tenth of a command's time.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A path that the terminal cannot show must not end the listing.
    first = sys.argv[1] if sys.argv[1:] else ""
    if _ON_WINDOWS and first == "run":
        _tell(_NEEDS_UNIX.format("`run`"))
        sys.exit(2)
    try:
        if first in _NAMES and first not in _NOT_WARNED:
            _prepare_warnings()
        app = build_app(with_console=first not in (*_NAMES, "--version"))
        if first == "run":
            _start_a_run(app)
        elif first in _NAMES and first not in _KEEP_THE_TERMINAL and {"-f", "--follow"}.isdisjoint(sys.argv):
            with showing_waits():
                app(sys.argv[1:])
        else:
            app(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or the flush at exit complains too.
        sys.exit(_CUT_OFF)
    except (AnchorwatchError, OSError) as error:
        is_typo = isinstance(error, UnknownSession) and first not in _NAMES
        meant = difflib.get_close_matches(first, _NAMES, n=1) if is_typo else []
        hint = f"\nDid you mean `anchorwatch {meant[0]}`?" if meant else ""
        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)
        sys.exit(f"anchorwatch: {printable(cause)}{hint}")
    except Exception as error:
        if not _ON_WINDOWS:
            raise
        _tell(f"{_NEEDS_UNIX.format('This')} ({error!r})")
        sys.exit(1)
