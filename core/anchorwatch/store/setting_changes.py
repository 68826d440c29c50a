"""Writing one setting into config.toml, leaving the rest of the file as the operator wrote it."""

from anchorwatch.model.settings.editing import with_setting
from anchorwatch.store import durable
from anchorwatch.store.home import Home


def save_setting(home: Home, workspace: str, section: str, name: str, value: object) -> None:
    """With no workspace, the setting is the global one."""
    content = with_setting(home.config, workspace, section, name, value)
    path = home.config.path.resolve()
    durable.make_folder(path.parent)
    durable.write_file(path, content)
