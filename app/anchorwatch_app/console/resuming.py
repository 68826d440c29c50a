"""Handing the terminal to a session's host, and taking it back when the host exits."""

import signal
import sys
from collections.abc import Callable

from textual.app import App, SuspendNotSupported

from anchorwatch.model.errors import AnchorwatchError
from anchorwatch.model.text import printable
from anchorwatch.session.adoption import resuming
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.console.widgets.loader import report
from anchorwatch_app.stopping import STOP_SIGNALS, handling

Resume = Callable[[SessionLog], object]
"""Carries an adopted session on in the background, in place of its host. It is called in a worker."""


def resume_on_terminal(app: App[None], log: SessionLog, resumption: resuming.Resumption) -> None:
    outcome: int | Exception
    try:
        # Ctrl-C is for the host. A handler, unlike SIG_IGN, is not inherited. Unwinding on a stop would kill the host.
        with handling([signal.SIGINT], lambda *_: None), handling(STOP_SIGNALS, signal.SIG_DFL), app.suspend():
            print(printable(f"anchorwatch: the console returns when this exits.\n$ {resumption.line}"), flush=True)
            try:
                outcome = resuming.resume(log, resumption)
                if not resuming.was_taken_up(log):  # Its error is on this screen, which the console would hide.
                    print("anchorwatch: the host did not take the session up. Press Enter to go back.", flush=True)
                    sys.stdin.readline()
            except (AnchorwatchError, OSError) as error:  # Raised through `suspend`, it would leave the screen blank.
                outcome = error
    except SuspendNotSupported:
        outcome = AnchorwatchError(f"Adopted, but this terminal cannot be handed over. Run: {resumption.line}")
    if isinstance(outcome, Exception):
        report(app, outcome)
    else:
        app.notify(f"The host exited with code {outcome}.", severity="warning" if outcome else "information")
