"""Writing a workspace's checks into config.toml, leaving the rest of the file as the operator wrote it."""

from collections.abc import Sequence

from anchorwatch.store.sessions import Store
from anchorwatch.store.setting_changes import save_setting


def set_checks(store: Store, workspace: str, checks: Sequence[str]) -> None:
    save_setting(store, workspace, "verifier", "checks", list(checks))


def require_sound_settings(store: Store, workspace: str) -> None:
    """With a check or the verifier missing, a claim could pass that should not. Raises SettingsError."""
    guards = ("verifier.checks", "verifier.command")
    store.config.require(*guards, workspace=workspace, otherwise="Nothing is verified until that is mended.")
