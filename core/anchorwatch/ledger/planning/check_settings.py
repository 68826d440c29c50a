"""Writing a workspace's checks into config.toml, leaving the rest of the file as the operator wrote it."""

from collections.abc import Sequence

from anchorwatch.settings.editing import with_setting
from anchorwatch.store import durable
from anchorwatch.store.sessions import Store


def set_checks(store: Store, workspace: str, checks: Sequence[str]) -> None:
    content = with_setting(store.config, workspace, "verifier", "checks", list(checks))
    path = store.config.path.resolve()
    durable.make_folder(path.parent)
    durable.write_file(path, content)
