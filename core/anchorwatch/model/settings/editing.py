"""Changing one setting in config.toml, leaving the rest of the file as the operator wrote it."""

import os
from typing import Any

import tomlkit

from anchorwatch.model.errors import SettingsError
from anchorwatch.model.inputs import LARGEST_CONFIG, in_words, read_input
from anchorwatch.model.settings.config_file import ConfigFile
from anchorwatch.model.settings.reading import Reading
from anchorwatch.model.settings.scopes import nearest_table


def with_setting(config: ConfigFile, workspace: str, section: str, name: str, value: object) -> bytes:
    """The file's new content. With no workspace, the setting is the global one."""
    path, before = config.path, config.reading()
    config.require(f"{section}.{name}", workspace=workspace, otherwise="Mend that by hand. Nothing was changed.")
    if before.syntax_errors:
        raise SettingsError(f"{path}: {before.syntax_errors[0]}. Mend that by hand. Nothing was changed.")
    try:
        text = read_input(path, LARGEST_CONFIG).decode("utf-8-sig") if path.exists() else ""
    except UnicodeDecodeError as error:
        raise SettingsError(f"{path} is not UTF-8 text. Save it as UTF-8. Nothing was changed.") from error
    document: Any = tomlkit.parse(text)
    try:
        table = _table_of(document, workspace) if workspace else document
        table.setdefault(section, {})[name] = value
    except (TypeError, AttributeError, ValueError) as error:  # A value stands where a table should.
        raise SettingsError(f"{config.warning()} Nothing was changed.") from error
    try:
        content = tomlkit.dumps(document).encode()
    except UnicodeEncodeError as error:
        raise SettingsError(f"{path} can hold only UTF-8 paths and commands. Nothing was changed.") from error
    if new_mistakes := set(Reading(content.decode()).mistakes) - set(before.mistakes):
        raise SettingsError(f"{path}: {min(new_mistakes)} Nothing was changed.")
    if len(content) > LARGEST_CONFIG:
        raise SettingsError(f"{path} would pass its limit of {in_words(LARGEST_CONFIG)}. Nothing was changed.")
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
