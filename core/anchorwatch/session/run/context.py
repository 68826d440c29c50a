"""What the lanes of a night share while it runs."""

import contextlib
import threading
from collections.abc import Callable, Sequence

from anchorwatch.session.run import nights
from anchorwatch.session.run.allowance import Allowance, Clock, Ending, Over
from anchorwatch.session.run.contract import Assessor, Headless
from anchorwatch.session.run.nights import Night
from anchorwatch.store.sessions import SessionLog, Store


class Context:
    def __init__(
        self,
        store: Store,
        night: Night,
        host: Headless,
        words: Sequence[str],
        assessor: Assessor,
        say: Callable[[str], None],
        clock: Clock,
    ) -> None:
        """`words` are the night's own, unmasked."""
        self.store, self.night, self.plan = store, night, nights.plan_of(store, night)
        self.host, self.words, self.assessor, self.say, self.clock = host, words, assessor, say, clock
        self.allowance = Allowance(store, night, clock)
        self.halt = threading.Event()
        self.ending: Ending | None = None
        self.mutex = threading.RLock()
        """For the night's record."""
        self.delivering = threading.Lock()
        """One item at a time is put on top of the verified work."""
        self.locks = contextlib.ExitStack()
        self.has_proved = False
        """All checks have passed on the verified work as it now stands."""
        self._locked: set[str] = set()

    def save(self) -> None:
        with self.mutex:
            self.night.seconds = self.allowance.seconds_used()
            nights.save_night(self.store, self.night)

    def end_with(self, ending: Ending) -> None:
        """Safe to call from a signal handler. The first reason stands."""
        self.ending = self.ending or ending
        self.halt.set()

    def check_limits(self) -> None:
        if ending := self.ending or self.allowance.exceeded():
            raise Over(*ending)

    def take_session(self, log: SessionLog) -> None:
        with self.mutex:
            if log.id not in self._locked:
                self.locks.enter_context(nights.exclusively(log.dir, f"session {log.id}"))
                self._locked.add(log.id)
            if log.info.run != self.night.id:
                log.update_info(run=self.night.id)
