"""Getting a message to the agent: at its next step, through its terminal, or by carrying its session on."""

from collections.abc import Callable
from typing import NamedTuple

from anchorwatch.model.errors import BadRequest
from anchorwatch.model.summary import Summary
from anchorwatch.session import steering, steering_state
from anchorwatch.session.adoption.resuming import Resumption, plan_resume
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.processes import is_driving
from anchorwatch_app.console.dialogs.frame import Dialog
from anchorwatch_app.console.dialogs.typing import TypingDialog
from anchorwatch_app.console.requests import ResumeSession
from anchorwatch_app.views.document import BlankLine, Page, Paragraph
from anchorwatch_plugin.hosts.registry import find_host


class Route(NamedTuple):
    remark: Paragraph
    resumes: bool = False


def can_be_told(summary: Summary, *, is_live: bool) -> bool:
    return is_live or bool(summary.open_question)


def route_to(log: SessionLog) -> Route:
    summary = log.summary()
    if summary.night and summary.open_question:
        return Route(Paragraph("It answers the run's question, and the run goes on.", "muted"))
    if not steering_state.is_running(summary):
        remark = f"The session is over. Sending starts {log.info.host} on it again, in this terminal."
        return Route(Paragraph(remark, "warn"), resumes=True)
    if steering.pane_to_type_in(summary):
        return Route(Paragraph("It is typed into the agent's tmux pane, as your next prompt.", "muted"))
    if summary.phase == "idle" and not is_driving(summary.night):
        return Route(Paragraph("The agent is idle. It reads this once you prompt it in its own terminal.", "warn"))
    return Route(Paragraph("The agent reads it at its next step, marked as yours.", "muted"))


def send(dialog: Dialog, log: SessionLog, route: Route, text: str, sent: Callable[[], object] = lambda: None) -> None:
    """`sent` is called once the message is on its way."""

    def work() -> str | Resumption:
        if not route.resumes:
            outcome = steering.say(log, text)
            sent()
            return outcome
        if (resumption := plan_resume(log, find_host(log.info.host), prompt=text)).problem:
            raise BadRequest(f"{resumption.problem} Nothing was sent.")
        return resumption

    def done(outcome: str | Resumption) -> None:
        dialog.dismiss("send")
        if isinstance(outcome, str):
            dialog.app.notify(outcome, timeout=5, markup=False)
        else:
            dialog.app.post_message(ResumeSession(log, outcome, sent))

    dialog.act("Sending…", work, done)


class SayDialog(TypingDialog):
    def __init__(self, log: SessionLog, question: str) -> None:
        self._asked: Page = [Paragraph(question, "strong"), BlankLine()] if question else []
        title = "Answer the agent" if question else "Say something to the agent"
        super().__init__(title, "Send", self._asked, hint="Your message")
        self._log = log
        self._route: Route | None = None

    def on_screen_resume(self) -> None:
        self.load(lambda: route_to(self._log), self._show)

    def pressed(self, name: str) -> None:
        if self._route and self.typed.value.strip():
            send(self, self._log, self._route, self.typed.value.strip())

    def _show(self, route: Route) -> None:
        self._route = route
        self.body.show([*self._asked, route.remark])
