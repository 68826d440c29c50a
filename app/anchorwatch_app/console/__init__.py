"""The Textual console."""

import gc
import sys

from anchorwatch.model.errors import BadRequest
from anchorwatch.store.sessions import Store
from anchorwatch_app.stopping import unwinding_when_stopped


def run_console(store: Store, target: str | None = None, *, read_only: bool = False) -> None:
    """Open the overview, or `target`: a session, a workspace or another plugin's folder."""
    # Textual takes a while to import, and no other command needs it.
    from anchorwatch_app.console.app import Console

    console = Console(store, target, read_only=read_only)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise BadRequest("The console needs a terminal. `anchorwatch status` and `anchorwatch log` print to a pipe.")
    gc.freeze()  # A collection that walks everything imported would hold up the screen for several frames.
    with unwinding_when_stopped():
        console.run()
    if console.return_code:
        raise SystemExit(console.return_code)
