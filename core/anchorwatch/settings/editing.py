"""Changing one setting in config.toml, leaving the rest of the file as the operator wrote it."""

import os
from typing import Any

import tomlkit

from anchorwatch.model.errors import SettingsError
from anchorwatch.settings.config_file import ConfigFile
from anchorwatch.settings.scopes import nearest_table


def with_setting(config: ConfigFile, workspace: str, section: str, name: str, value: object) -> bytes:
    """The file's new content. With no workspace, the setting is the global one."""
    config.settings(workspace)  # A file that does not parse is reported, not overwritten.
    path = config.path
    document: Any = tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "")
    table = _table_of(document, workspace) if workspace else document
    table.setdefault(section, {})[name] = value
    try:
        content = tomlkit.dumps(document).encode()
    except UnicodeEncodeError as error:
        raise SettingsError(f"{path} can hold only UTF-8 paths and commands. Nothing was changed.") from error
    config.parse(content)
    return content


def _table_of(document: Any, workspace: str) -> Any:
    tables = document.setdefault("workspace", tomlkit.table(is_super_table=True))
    spellings = {os.path.realpath(os.path.expanduser(folder)): folder for folder in tables}
    if workspace in spellings:
        return tables[spellings[workspace]]
    # A new table hides the one that applied until now, so it starts as a copy.
    enclosing = nearest_table(workspace, {"", *spellings})
    tables[workspace] = tables[spellings[enclosing]].unwrap() if enclosing else tomlkit.table(is_super_table=True)
    return tables[workspace]
