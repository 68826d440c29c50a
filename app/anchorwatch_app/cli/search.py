"""`anchorwatch search`. It draws nothing, and so does not wait for Rich to load."""

import os
import re
import sys
import time
from typing import Annotated

import msgspec
from cyclopts import Parameter

from anchorwatch.history import search as history
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.file_names import real_path
from anchorwatch.model.text import one_line, plural, printable
from anchorwatch.store.names import folder_name
from anchorwatch.store.projects import folders_called
from anchorwatch.store.sessions import Store
from anchorwatch_app.cli.flags import Json, Switch
from anchorwatch_app.views.text import from_home, short_id

_BOLD, _MATCH, _DIM, _PLAIN = "\x1b[1m", "\x1b[1;33m", "\x1b[2m", "\x1b[0m"


def search(
    *text: Annotated[str, Parameter(required=True)],
    project: str | None = None,
    kind: history.Kind | None = None,
    limit: int = history.SHOWN,
    all: Switch = False,
    json: Json = False,
) -> int:
    """Find a text in the prompts, messages, commands and paths of every session, newest first. Exits 1 if none has it.

    Parameters
    ----------
    text
        Taken as it is, whatever its letter case. Put -- before one that begins with a dash.
    project
        A project's folder or name. Only the sessions that worked there, below it, or in its other work trees.
    kind
        Only one kind of text.
    limit
        How many matches to show.
    all
        Show every match.
    """
    if limit < 1:
        raise BadRequest("--limit must be 1 or more. --all shows every match.")
    store, wanted, problems = Store(), " ".join(text), list[str]()
    among = _sessions_of(store, project) if project else None
    found = history.search(store, wanted, limit=None if all else limit, among=among, kind=kind, problems=problems)
    if json:
        print(msgspec.json.format(msgspec.json.encode(found.hits)).decode())
    elif found.hits:
        _print_hits(store, found.hits, wanted)
    if found.total > len(found.hits):
        counts = f"{found.total:,} matches in {plural(found.sessions, 'session')}"
        problems.append(f"These are the newest {len(found.hits):,} of {counts}; --all shows the rest.")
    elif not (found.hits or json):
        whose, where = " of that project" if project else "", f" in a {kind}" if kind else ""
        advice = "`anchorwatch import` adds those from before."
        problems.append(f"No session{whose} has {one_line(wanted)!r}{where}. {advice}")
    for line in problems:
        print(printable(line), file=sys.stderr)
    return 0 if found.hits or json else 1


def _sessions_of(store: Store, project: str) -> list[str]:
    summaries, folder = store.summaries(), real_path(os.path.expanduser(project))
    folders = [folder] if os.path.isdir(folder) else folders_called(summaries, project) or [folder]
    infos = [each.info for each in summaries if each.info]
    below = tuple(os.path.join(each, "") for each in folders)
    ids = [each.id for each in infos if each.project in folders or f"{each.workspace}/".startswith(below)]
    if not (ids or os.path.isdir(folder)):
        raise BadRequest(f"There is no project {one_line(project)!r}. `anchorwatch status --by project` lists them.")
    return ids


def _about(store: Store, session: str) -> str:
    """Its branch and its request."""
    summary = store.published(folder_name(session))
    facts = (one_line(summary.branch, 40), one_line(summary.request, 70)) if summary else ()
    return "".join(f" · {each}" for each in facts if each)


def _print_hits(store: Store, hits: list[history.Hit], wanted: str) -> None:
    """Under their sessions, the session with the newest first."""
    has_colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    bold, match, dim, plain = (_BOLD, _MATCH, _DIM, _PLAIN) if has_colour else ("",) * 4
    pattern = re.compile(re.escape(" ".join(wanted.split())), re.IGNORECASE)
    sessions: dict[str, list[history.Hit]] = {}
    for hit in hits:
        sessions.setdefault(hit.session, []).append(hit)
    for session, own in sessions.items():
        name, place = one_line(short_id(session)), one_line(from_home(own[0].workspace))
        print(f"{bold}{name}{plain}  {place}{_about(store, session)}")
        for hit in own:
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(hit.at / 1000))
            kind = f"{hit.kind} #{hit.anchor}" if hit.kind in ("command", "path") and hit.anchor else hit.kind
            marked = pattern.sub(rf"{match}\g<0>{plain}", hit.text)
            print(f"  {dim}{when}  {kind:<12}{plain} {marked}")
