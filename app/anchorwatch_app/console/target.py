"""What the argument of `anchorwatch` names."""

import os
from typing import NamedTuple

from anchorwatch.model.errors import BadRequest, UnknownSession
from anchorwatch.store.foreign import is_folder, open_folder
from anchorwatch.store.sessions import Store
from anchorwatch_app.console.standing import Subject


class Target(NamedTuple):
    subject: Subject | None = None
    """Opened at once."""
    workspace: str = ""
    """The overview lists only the sessions of this workspace."""


def find_target(store: Store, name: str | None) -> Target:
    if not name:
        return Target()
    if log := store.find(name):
        return Target(log)
    if not is_folder(name):
        return Target(store.session(name))
    folder = os.path.realpath(os.path.expanduser(name))
    if ids := [each.info.id for each in store.summaries() if each.info and each.info.workspace == folder]:
        return Target(store.find(ids[0]) if len(ids) == 1 else None, folder)
    try:
        return Target(open_folder(name))
    except BadRequest as error:
        try:
            return Target(store.session(name))
        except UnknownSession:
            raise BadRequest(f"{error} No session has worked in it either.") from None
