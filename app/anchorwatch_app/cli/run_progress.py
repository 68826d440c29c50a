"""What `anchorwatch run` shows: before it starts, while it works, and at the end."""

import contextlib
import shlex
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from rich.live import Live
from rich.text import Text

from anchorwatch.model.clock import now_ms
from anchorwatch.model.errors import AnchorwatchError
from anchorwatch.model.text import one_line, plural, printable
from anchorwatch.model.usage import describe_spending
from anchorwatch.monitor.alerts.channels import Alert, deliver
from anchorwatch.monitor.attention import span
from anchorwatch.monitor.runs import describe_night
from anchorwatch.session.run.nights import Night, night_folder
from anchorwatch.session.run.preparing import Prepared
from anchorwatch.session.run.runner import Result
from anchorwatch.store.sessions import Store
from anchorwatch_app.cli.output import print_json, say, terminal
from anchorwatch_app.reports.composing import compose
from anchorwatch_app.reports.html import as_html
from anchorwatch_app.views.extent import REPORT


def describe(prepared: Prepared, *, in_worktree: bool) -> Iterator[tuple[str, str]]:
    """Lines, each with its style."""
    facts, warnings = describe_night(prepared, in_worktree=in_worktree)
    yield from ((f"{label:13}{text}", "") for label, text in facts)
    yield from ((f"{'Warning':13}{text}", "yellow") for text in warnings)


@contextlib.contextmanager
def showing_progress(store: Store, night: Night, *, stderr: bool) -> Iterator[Callable[[str], None]]:
    """Yields what prints one step. In a terminal, a line below the steps follows the agent."""
    console = terminal(stderr=stderr)

    def step(text: str) -> None:
        with contextlib.suppress(OSError):  # The terminal may be gone, and the host must still be stopped.
            console.print(Text.assemble((time.strftime("%H:%M:%S  "), "dim"), printable(text)), soft_wrap=True)

    def now() -> Text:
        log = store.find(night.sessions[-1]) if night.sessions else None
        summary = store.published(log.dir.name) if log else None
        parts = [span(night.seconds * 1000)]
        if summary:
            parts += [plural(summary.anchors, "action"), str(summary.spent), summary.last_action]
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
            page = as_html(compose(store.session(result.session), REPORT)).encode()
            (report := night_folder(store, night.id) / "report.html").touch(0o600)
            report.write_bytes(page)
    settings = store.settings(night.workspace).alerts
    if settings.wants("run"):
        title = f"anchorwatch: {one_line(Path(night.workspace).name, 40)} run ended {result.outcome}"
        deliver(Alert("run", title, _figures(night, result), now_ms(), result.session or "", night.workspace), settings)
    summarise(night, result, report=report, stderr=as_json)
    if as_json:
        print_json(result._asdict() | {"workspace": night.workspace, "report": report and str(report)})


def summarise(night: Night, result: Result, *, report: Path | None, stderr: bool) -> None:
    style = "bold green" if result.outcome == "verified" else "bold red"
    say(f"\n{result.outcome.upper()}: {one_line(result.reason, 600)}.", style, stderr=stderr)
    lines = [_figures(night, result), *(f"Left: {one_line(label)}" for label in result.left)]
    if report:
        lines.append(f"Report: {report}")
    if result.session and result.outcome != "verified":
        lines.append(f"To carry on: anchorwatch run --continue {shlex.quote(result.session)}")
    say("\n".join(lines), stderr=stderr)


def _figures(night: Night, result: Result) -> str:
    verified = f"{len(night.items) - len(result.left)} of {plural(len(night.items), 'item')} verified"
    counts = f"{plural(night.turns, 'turn')}, {plural(result.rounds, 'round')}, {plural(result.restarts, 'restart')}"
    spent = f"; {describe_spending(result.tokens, result.cost)}" if result.tokens else ""
    return f"{verified} in {span(night.seconds * 1000)}: {counts}{spent}."
