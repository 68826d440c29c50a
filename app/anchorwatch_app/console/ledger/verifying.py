"""Verifications that the operator starts. They belong to the console, so they outlive the screen that began them."""

import threading

from textual.app import App

from anchorwatch.ledger import Claim, Round
from anchorwatch.model.text import one_line
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.console.widgets.loader import Loader
from anchorwatch_app.verifying import verify_by_hand
from anchorwatch_app.views.round_labels import round_label


class Verifications:
    def __init__(self, app: App[None]) -> None:
        self._app = app
        self._by_session: dict[str, Loader] = {}
        self._cancelled = threading.Event()

    @property
    def are_running(self) -> bool:
        return any(each.busy for each in self._by_session.values())

    def start(self, log: SessionLog, claim: Claim) -> None:
        loader = self._by_session.setdefault(log.id, Loader(self._app))
        if loader.busy:
            self._app.notify("This session is being verified already.", severity="warning", timeout=3)
            return
        self._app.notify("Verifying, in this terminal's environment.", timeout=3)
        loader.request(lambda: verify_by_hand(log, claim, self._cancelled), self._finished)

    def cancel(self) -> None:
        self._cancelled.set()

    def _finished(self, entry: Round) -> None:
        self._app.notify(
            one_line(entry.claim if entry.progress else entry.reasons[0]),
            title=f"Round {entry.round} {round_label(entry).word.lower()}",
            severity="information" if entry.progress else "warning",
            markup=False,
        )
