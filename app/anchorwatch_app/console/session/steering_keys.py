"""The keys of a session's screen that protect and steer its agent, and its run."""

from textual.screen import Screen

from anchorwatch.session import steering, steering_state
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.processes import is_driving
from anchorwatch_app.console.dialogs.land import LandDialog
from anchorwatch_app.console.dialogs.night import JobsDialog
from anchorwatch_app.console.dialogs.saying import SayDialog, can_be_told
from anchorwatch_app.console.dialogs.steering import HeldDialog, ProtectDialog, StopDialog
from anchorwatch_app.console.panes import go_to_pane
from anchorwatch_app.console.standing import Standing
from anchorwatch_app.console.widgets.loader import Loader


class SteeringKeys(Screen[None]):
    NAMES = ("decide", "pause_agent", "say", "stop", "protect", "jobs", "land", "pane")
    _writable: SessionLog | None
    _standing: Standing | None
    _actor: Loader

    def can_steer(self, action: str) -> bool:
        if action == "pane":
            return bool(self._standing and self._standing.pane)
        if not (self._writable and self._standing):
            return False
        summary, is_live = self._standing.summary, self._standing.attention.live
        if action == "decide":
            return bool(steering_state.held_calls(summary))
        if action == "say":
            return can_be_told(summary, is_live=is_live)
        if action in ("jobs", "land"):
            return bool(self._writable.info.run) and (action == "jobs" or not is_live)
        if action == "stop":
            return is_live and (summary.phase != "idle" or is_driving(summary.night))
        return is_live or action == "protect"

    def action_decide(self) -> None:
        if self._writable and self._standing and (held := steering_state.held_calls(self._standing.summary)):
            self.app.push_screen(HeldDialog(self._writable, held[0]))

    def action_pause_agent(self) -> None:
        def toggle(log: SessionLog) -> str:
            if steering.unpause(log):
                return "The agent goes on."
            steering.pause(log, while_this_process_lives=True)
            return f"Paused until you let it go on, or close the console. {steering.AFTER_THE_LIMIT}"

        if log := self._writable:
            self._actor.request(lambda: toggle(log), lambda said: self.notify(said, timeout=6))

    def action_say(self) -> None:
        if self._writable and self._standing:
            self.app.push_screen(SayDialog(self._writable, self._standing.summary.open_question))

    def action_pane(self) -> None:
        if self._standing and self._standing.pane:
            go_to_pane(self.app, self._standing.pane)

    def action_jobs(self) -> None:
        if self._writable:
            self.app.push_screen(JobsDialog(self._writable))

    def action_land(self) -> None:
        if self._writable:
            self.app.push_screen(LandDialog(self._writable))

    def action_stop(self) -> None:
        if self._writable and self._standing:
            self.app.push_screen(StopDialog(self._writable, is_driven=is_driving(self._standing.summary.night)))

    def action_protect(self) -> None:
        if self._writable:
            self.app.push_screen(ProtectDialog(self._writable))
