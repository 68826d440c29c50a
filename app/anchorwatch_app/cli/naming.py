"""Which session a command is about, when its first word may be a session or one of its other arguments."""

import os
from collections.abc import Sequence

from anchorwatch.model.errors import UnknownSession
from anchorwatch.model.file_names import real_path
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch_app.cli.paths import as_recorded
from anchorwatch_app.cli.printer import print_page
from anchorwatch_app.views.document import Paragraph
from anchorwatch_app.views.sessions import session_line

_DIGITS_OF_AN_ID = 8


def session_and_paths(first: str, others: Sequence[str]) -> tuple[SessionLog, list[str]]:
    """The paths as the records name them. A file, or a folder inside a project, is a path and never the whole."""
    store = Store()
    log = store.find(first) or (store.session() if first in ("", "last") else None)
    if log is None:
        log, is_path = _by_place(store, first) if os.path.lexists(first) else _by_name(store, first)
        others = [os.path.abspath(first), *others] if is_path else others
    return log, [as_recorded(log, path) for path in others]


def _by_place(store: Store, path: str) -> tuple[SessionLog, bool]:
    folder = real_path(path if os.path.isdir(path) else os.path.dirname(os.path.abspath(path)))
    log = store.session(folder)
    return log, not (os.path.isdir(path) and folder in (log.workspace, log.info.project))


def _by_name(store: Store, name: str) -> tuple[SessionLog, bool]:
    """It is a path if the latest session knows a file or folder of that name, which is gone."""
    try:
        latest = store.session()
    except UnknownSession:
        return store.session(name), False
    latest.summary()
    path = as_recorded(latest, name)
    is_path = any(f"{each}/".startswith(f"{path}/") for each in latest.timeline.paths())
    return (latest, True) if is_path else (store.session(name), False)


def session_and_numbers(first: str, others: Sequence[int]) -> tuple[SessionLog, list[int]]:
    """An id may well begin with digits, but a few of them alone are far likelier to be a number."""
    store = Store()
    if first.isdecimal() and len(first) < _DIGITS_OF_AN_ID and not store.find(first):
        return store.session(), [int(first), *others]
    return store.session(first), list(others)


def session_and_text(first: str, second: str) -> tuple[SessionLog, str]:
    """One argument alone is the text, unless it is a session's id. With two, a mistyped session stays an error."""
    store = Store()
    if second or first in ("", "last") or store.find(first):
        return store.session(first), second
    return store.session(), first


def announce(log: SessionLog, *, stderr: bool) -> None:
    """For a command that changes things, before it asks."""
    print_page([Paragraph(session_line(log.summary()))], stderr=stderr)
