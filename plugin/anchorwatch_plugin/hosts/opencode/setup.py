"""Putting the bridge into opencode's settings folder, and taking it out."""

import json
import os
import sys
from pathlib import Path

from anchorwatch_plugin.hosts.javascript.setup import plugin_files
from anchorwatch_plugin.installing import Installation, Replacement, read_existing


def config_folder() -> Path:
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "opencode")
    return Path(os.environ.get("OPENCODE_CONFIG_DIR") or usual).expanduser().absolute()


def bridge_files() -> list[Replacement]:
    return plugin_files(Path(__file__).with_name("bridge"), config_folder() / "anchorwatch")


def plan_install() -> Installation:
    """opencode loads whatever is in `plugins/`, so none of its own files is edited."""
    entry = config_folder() / "plugins" / "anchorwatch.js"
    source = (
        f"import {{ plugin }} from '../anchorwatch/index.mjs'\n\nexport default plugin({json.dumps(sys.executable)})\n"
    )
    note = "If opencode's background service is running, restart it: `opencode service restart`."
    return Installation(
        (*bridge_files(), Replacement(entry, read_existing(entry), source.encode(), ours=True)), (note,)
    )


def plan_uninstall() -> Installation:
    files = reversed(plan_install().replacements)
    return Installation(tuple(Replacement(each.path, each.before, None, ours=True) for each in files))
