"""config.toml as it stands now. Reading it never fails: see `reading` for what a mistake costs."""

import json
from pathlib import Path

from anchorwatch.model.errors import SettingsError
from anchorwatch.model.inputs import LARGEST_CONFIG, read_input
from anchorwatch.model.settings.reading import Applied, Reading
from anchorwatch.model.settings.schema import Settings
from anchorwatch.model.settings.scopes import nearest_table
from anchorwatch.model.text import plural

_MISTAKES_IN_A_WARNING = 3


class ConfigFile:
    """The file is parsed again whenever its bytes change."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._latest = (b"", "", Reading())

    def settings(self, workspace: str = "") -> Settings:
        return self._applied(workspace).settings

    def mistakes(self) -> list[str]:
        return [f"{self.path}: {mistake}" for mistake in dict.fromkeys(self.reading().mistakes)]

    def warning(self) -> str:
        """The mistakes in one text. Empty if there are none."""
        if not (mistakes := list(dict.fromkeys(self.reading().mistakes))):
            return ""
        unlisted = len(mistakes) - _MISTAKES_IN_A_WARNING
        more = f" `anchorwatch doctor` lists {plural(unlisted, 'more mistake')}." if unlisted > 0 else ""
        return f"{self.path}: {' '.join(mistakes[:_MISTAKES_IN_A_WARNING])}{more} Other settings still apply."

    def is_given(self, setting: str, workspace: str = "") -> bool:
        return setting in self._applied(workspace).given

    def is_in_doubt(self, guard: str, workspace: str = "") -> bool:
        return guard in self._applied(workspace).doubts

    def require(self, *guards: str, workspace: str = "", otherwise: str) -> None:
        """For work whose only safe side is not to be done. Raises SettingsError, which ends with `otherwise`."""
        doubts = self._applied(workspace).doubts
        for guard in guards:
            if guard in doubts:
                raise SettingsError(f"{self.path}: {doubts[guard]} {otherwise}")

    def reading(self) -> Reading:
        latest, unreadable = self._latest, ""
        try:
            content = read_input(self.path, LARGEST_CONFIG)
        except (FileNotFoundError, NotADirectoryError):
            content = b""
        except OSError as error:
            content, unreadable = latest[0], error.strerror or str(error)
        if (content, unreadable) != latest[:2]:
            text = content.decode(json.detect_encoding(content), "replace")  # PowerShell writes UTF-16.
            latest = self._latest = content, unreadable, Reading(text, unreadable=unreadable)
        return latest[2]

    def _applied(self, workspace: str) -> Applied:
        by_workspace = self.reading().by_workspace
        return by_workspace[nearest_table(workspace, by_workspace)]
