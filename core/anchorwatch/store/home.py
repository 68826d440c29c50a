"""Where the store keeps its settings, sessions and contents."""

import contextlib
import os
from pathlib import Path

import platformdirs

from anchorwatch.model.settings.config_file import ConfigFile
from anchorwatch.model.settings.schema import Settings
from anchorwatch.model.summary import Summary
from anchorwatch.store import durable, summary_file
from anchorwatch.store.contents import Contents
from anchorwatch.store.names import folder_name, short_hash


class Home:
    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        chosen = home or os.environ.get("ANCHORWATCH_HOME")
        self.home = Path(chosen or platformdirs.user_data_dir("anchorwatch", False)).expanduser().absolute()
        config_folder = self.home if chosen else platformdirs.user_config_path("anchorwatch", False)
        self.config = ConfigFile(config_folder / "config.toml")
        # One small file for each session, rewritten on each change: a single watch follows them all.
        self.summary_dir = self.home / "cache" / "pulse"
        self._last_root = self.home / "cache" / "anchor-root"

    def settings(self, workspace: str = "") -> Settings:
        return self.config.settings(workspace)

    def is_enabled(self, workspace: str) -> bool:
        return os.environ.get("ANCHORWATCH_OFF", "") in ("", "0") and self.settings(workspace).enabled

    @property
    def sessions_dir(self) -> Path:
        root = self.settings().anchor_root
        if not root and self.config.is_in_doubt("anchor_root"):
            with contextlib.suppress(OSError):
                root = os.fsdecode(self._last_root.read_bytes())
        return self.home / os.path.expanduser(root or "sessions")

    def remember_sessions_dir(self) -> None:
        """Note where sessions are being made, so that a later mistake in `anchor_root` itself does not hide them."""
        with contextlib.suppress(OSError):
            if self.sessions_dir != self.home / "sessions" or self._last_root.exists():
                durable.make_folder(self._last_root.parent, sync=False)
                durable.write_file(self._last_root, os.fsencode(self.sessions_dir), sync=False)

    def run_dir(self, run: str) -> Path:
        return self.home / "runs" / folder_name(run)

    def workspace_dir(self, workspace: str) -> Path:
        return self.home / "workspaces" / short_hash(workspace)

    def contents(self, workspace: str) -> Contents:
        return self.contents_in(self.workspace_dir(workspace))

    def contents_in(self, workspace_dir: Path) -> Contents:
        own = workspace_dir / "contents"
        return Contents(self.home, own if own.is_dir() and not own.is_symlink() else None)

    def link_contents(self, workspace: str) -> None:
        """Programs that read the store look for contents in the workspace's folder."""
        durable.make_folder(shared := Contents(self.home).folder)
        link = self.workspace_dir(workspace) / "contents"
        with contextlib.suppress(OSError):
            link.symlink_to(os.path.relpath(shared, link.parent), target_is_directory=True)

    def published(self, folder: str) -> Summary | None:
        """The last published summary of the session in that folder, if the cache has it."""
        return summary_file.read(self.summary_dir, folder)
