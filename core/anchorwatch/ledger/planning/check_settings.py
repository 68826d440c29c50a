"""Writing a workspace's checks into config.toml, leaving the rest of the file as the operator wrote it."""

import os
from collections.abc import Sequence
from typing import Any

import tomlkit

from anchorwatch.model.errors import SettingsError
from anchorwatch.store import durable
from anchorwatch.store.sessions import Store


def set_checks(store: Store, workspace: str, checks: Sequence[str]) -> None:
    store.settings(workspace)  # A file that does not parse is reported, not overwritten.
    path = store.config.path.resolve()
    document: Any = tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "")
    overrides = document.setdefault("workspace", tomlkit.table(is_super_table=True))
    spellings = (folder for folder in overrides if os.path.realpath(os.path.expanduser(folder)) == workspace)
    override = overrides.setdefault(next(spellings, workspace), tomlkit.table(is_super_table=True))
    override.setdefault("verifier", {})["checks"] = list(checks)
    try:
        content = tomlkit.dumps(document).encode()
    except UnicodeEncodeError as error:
        raise SettingsError(f"{path} can hold only UTF-8 paths and commands. Nothing was changed.") from error
    store.config.parse(content)
    durable.make_folder(path.parent)
    durable.write_file(path, content)
