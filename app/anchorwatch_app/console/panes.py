"""Going to the tmux pane that an agent runs in."""

from textual.app import App, SuspendNotSupported

from anchorwatch.model.errors import BadRequest
from anchorwatch.workspace import tmux
from anchorwatch_app.console.widgets.loader import Loader, report


def go_to_pane(app: App[object], pane: tmux.Pane) -> None:
    """From outside that tmux, the console lends it the terminal until the person detaches."""
    if tmux.is_inside(pane):
        Loader(app).request(lambda: tmux.switch_to(pane))
        return
    failure: Exception | None = None
    try:
        with app.suspend():
            try:
                failure = BadRequest(f"tmux could not attach to pane {pane.id}.") if tmux.attach(pane) else None
            except OSError as error:  # Raised through `suspend`, it would leave the screen blank.
                failure = error
    except SuspendNotSupported:
        failure = BadRequest(f"This terminal cannot be handed over. The agent is in tmux pane {pane.id}.")
    if failure:
        report(app, failure)
