"""Getting one alert to the operator. Channels run side by side, each within the timeout."""

import contextlib
import functools
import html
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence

import psutil

from anchorwatch.model.clock import Deadline
from anchorwatch.model.records import Record
from anchorwatch.model.settings.alerts import AlertSettings
from anchorwatch.model.text import one_line
from anchorwatch.store import codec

_APPLESCRIPT = ("on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run")
NEEDS_APPRISE = "apprise is not installed; it comes with the extra anchorwatch[alerts]"


class Alert(Record, frozen=True, omit_defaults=False):
    """It names sessions, tools and paths. It quotes no file, command, output or claim."""

    kind: str
    title: str
    message: str
    at: int
    session: str = ""
    workspace: str = ""


class ChannelFailed(Exception):
    """Its message is shown to the operator, so it never holds a URL: those hold tokens."""


def channels(settings: AlertSettings) -> dict[str, Callable[[Alert], None]]:
    """The channels that are set, by a name that is safe to show."""
    found: dict[str, Callable[[Alert], None]] = {}
    if settings.desktop:
        found["desktop"] = lambda alert: _run(desktop_command(alert.title, alert.message), alert, settings.timeout)
    if settings.command:
        found["command"] = lambda alert: _run(settings.command, alert, settings.timeout)
    for number, url in enumerate(settings.urls, 1):
        found[f"url {number}"] = functools.partial(_post, url)
    return found


def deliver(alert: Alert, settings: AlertSettings, leaving_out: Sequence[str] = ()) -> dict[str, str]:
    """Send on every channel, once. Returns what went wrong on each; an empty text for those that took it."""
    senders = {name: send for name, send in channels(settings).items() if name not in leaving_out}
    outcomes = dict.fromkeys(senders, f"no answer within {settings.timeout:g} s")

    def attempt(name: str) -> None:
        try:
            senders[name](alert)
            outcomes[name] = ""
        except ChannelFailed as error:
            outcomes[name] = str(error)
        except Exception as error:  # One of apprise's many services may raise anything, quoting its URL.
            outcomes[name] = f"failed with {type(error).__name__}"

    threads = [threading.Thread(target=attempt, args=(name,), daemon=True) for name in senders]
    for thread in threads:
        thread.start()
    deadline = Deadline(settings.timeout + 2)  # A command that overran needs a moment to be ended.
    for thread in threads:
        thread.join(deadline.remaining)
    return dict(outcomes)


def desktop_command(title: str, message: str) -> list[str]:
    if sys.platform == "darwin":
        return ["osascript", *(word for line in _APPLESCRIPT for word in ("-e", line)), "--", title, message]
    # notify-send expands backslashes in the body, and the notification server reads it as markup.
    body = html.escape(message, quote=False).replace("\\", "\\\\")
    return ["notify-send", "--app-name=anchorwatch", "--", title, body]


def url_problem(url: str) -> str:
    """Why this URL cannot be used. Nothing is sent."""
    try:
        import apprise
    except ImportError:
        return NEEDS_APPRISE
    return "" if apprise.Apprise().add(url) else "apprise does not understand this URL"


def _post(url: str, alert: Alert) -> None:
    if problem := url_problem(url):
        raise ChannelFailed(problem)
    import apprise

    if not apprise.Apprise(url).notify(alert.message, alert.title, body_format=apprise.NotifyFormat.TEXT):
        raise ChannelFailed("the service could not be reached, or turned the alert down")


def _run(command: Sequence[str], alert: Alert, timeout: float) -> None:
    """No shell is involved: the alert travels as JSON on stdin, and in the environment."""
    names = ("kind", "title", "message", "session", "workspace")
    env = os.environ | {f"ANCHORWATCH_ALERT_{name.upper()}": getattr(alert, name) for name in names}
    program = one_line(command[0])
    try:
        process = subprocess.Popen(
            [os.path.expanduser(command[0]), *command[1:]],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=env,
        )
    except OSError as error:
        raise ChannelFailed(f"{program} could not be started: {error.strerror}") from error
    with process:
        try:
            process.communicate(codec.encode(alert) + b"\n", timeout)
        except subprocess.TimeoutExpired as error:
            _end_tree(process.pid)
            raise ChannelFailed(f"{program} was stopped after {timeout:g} s") from error
    if process.returncode:
        raise ChannelFailed(f"{program} exited with status {process.returncode}")


def _end_tree(pid: int) -> None:
    root = psutil.Process(pid)
    for process in (root, *root.children(recursive=True)):
        with contextlib.suppress(psutil.Error):
            process.kill()
