"""What `anchorwatch run` shows: before it starts, while it works, and at the end."""

import contextlib
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from rich.live import Live
from rich.text import Text

from anchorwatch.model.clock import now_ms
from anchorwatch.model.errors import AnchorwatchError
from anchorwatch.model.text import one_line, plural, printable
from anchorwatch.model.usage import describe_spending
from anchorwatch.monitor.alerts.channels import Alert
from anchorwatch.monitor.alerts.outbox import Outbox
from anchorwatch.monitor.attention import span
from anchorwatch.session.run.allowance import spent_by
from anchorwatch.session.run.nights import Night
from anchorwatch.session.run.outcome import Result
from anchorwatch.session.run.preparing import Prepared
from anchorwatch.store import durable
from anchorwatch.store.names import folder_name
from anchorwatch.store.sessions import Store
from anchorwatch_app.cli.output import print_json, terminal
from anchorwatch_app.cli.printer import print_page
from anchorwatch_app.reports.composing import compose
from anchorwatch_app.reports.delivery import compose_delivery
from anchorwatch_app.reports.html import as_html
from anchorwatch_app.reports.markdown import as_markdown
from anchorwatch_app.views.document import Field
from anchorwatch_app.views.extent import REPORT
from anchorwatch_app.views.runs import end_page, figures, start_page


def describe(prepared: Prepared, *, stderr: bool) -> None:
    page, warnings = start_page(prepared)
    print_page([*page, *(Field("Warning", text, "warn") for text in warnings)], stderr=stderr)


@contextlib.contextmanager
def showing_progress(store: Store, night: Night, *, stderr: bool) -> Iterator[Callable[[str], None]]:
    """Yields what prints one step. In a terminal, a line below the steps follows the agent."""
    console = terminal(stderr=stderr)

    def step(text: str) -> None:
        with contextlib.suppress(OSError):  # The terminal may be gone, and the host must still be stopped.
            console.print(Text.assemble((time.strftime("%H:%M:%S  "), "dim"), printable(text)), soft_wrap=True)

    def now() -> Text:
        summaries = list(filter(None, (store.published(folder_name(each)) for each in list(night.sessions))))
        parts = [span(night.seconds * 1000)]
        if summaries:
            tokens, cost = spent_by(store, night)
            parts.append(plural(sum(each.anchors for each in summaries), "action"))
            parts.append(describe_spending(tokens, cost) if tokens else "")
            parts.append(max(summaries, key=lambda each: each.last_at).last_action)
        return Text(f"● {' · '.join(filter(None, parts))}", "cyan", no_wrap=True, overflow="ellipsis")

    with (
        Live(console=console, get_renderable=now, refresh_per_second=2, transient=True)
        if console.is_terminal
        else contextlib.nullcontext()
    ):
        yield step


def conclude(store: Store, night: Night, result: Result, *, as_json: bool) -> None:
    """Write the report, send the one alert, and print the summary."""
    report = None
    with contextlib.suppress(AnchorwatchError, OSError):
        if result.session:
            log, folder = store.session(result.session), store.run_dir(night.id)
            durable.write_file(folder / "report.md", as_markdown(compose_delivery(store, night, REPORT)).encode())
            durable.write_file(folder / "report.html", as_html(compose(log, REPORT)).encode())
            report = str(folder / "report.html")
    settings = store.settings(night.home).alerts
    if settings.wants("run"):
        Outbox(store).send_now(_alert(night, result), settings)
    print_page(end_page(night, result, report or ""), stderr=as_json)
    if as_json:
        print_json(result._asdict() | {"workspace": night.workspace, "report": report})


def _alert(night: Night, result: Result) -> Alert:
    word = night.outcome_in_words or result.outcome
    outcome = "has a question" if word == "asking" else f"ended {word}"
    title = f"anchorwatch: {one_line(Path(night.home).name, 40)}: “{one_line(night.title, 60)}” {outcome}"
    question = f"It asks: {one_line(result.question, 400)}" if result.question else ""
    branch = f"Its commits are on {night.branch}." if night.tip != night.start else ""
    message = " ".join(filter(None, (question, figures(night, result), branch)))
    return Alert("run", title, message, now_ms(), result.session or "", night.workspace)
