"""Putting the bridge into a DSH home, and taking it out."""

import os
import sys
from pathlib import Path

from anchorwatch_plugin.hosts.dsh import patch_file
from anchorwatch_plugin.hosts.javascript.setup import plugin_files
from anchorwatch_plugin.installing import Installation, Replacement, read_existing

BLOCK = "anchorwatch"
SHIPPED = Path(__file__).with_name("bridge")


def dsh_home() -> Path:
    return Path(os.environ.get("DSH_HOME", "").strip() or "~/.dsh").expanduser().absolute()


def patch_path(home: Path) -> Path:
    """The patch file that every profile of this home reads."""
    return home / "cordis.patch.yml"


def bridge_folder(home: Path) -> Path:
    return home / "anchorwatch"


def plan_install(home: Path) -> Installation:
    path = patch_path(home)
    before = read_existing(path)
    row = {"id": "anchorwatch", "name": "./anchorwatch/index.mjs", "config": {"python": sys.executable}}
    patch = Replacement(path, before, patch_file.with_block(path, before, BLOCK, [{"insert": [row]}]))
    notes = (f"Start DSH as usual, with DSH_HOME={home}, and run `anchorwatch` in another terminal.",)
    # The bridge first: DSH must never find the row without it.
    return Installation((*bridge_files(home), patch), notes)


def plan_uninstall(home: Path) -> Installation:
    path = patch_path(home)
    before = read_existing(path)
    patch = Replacement(path, before, patch_file.without_block(path, before, BLOCK))
    ours = [each.path for each in bridge_files(home)] + sorted(bridge_folder(home).glob("*.json"))
    return Installation((patch, *(Replacement(each, read_existing(each), None, ours=True) for each in ours)))


def bridge_files(home: Path) -> list[Replacement]:
    return plugin_files(SHIPPED, bridge_folder(home))


def installed_python(home: Path) -> str | None:
    """The interpreter that the installed row starts; None if there is no such row."""
    path = patch_path(home)
    match patch_file.read_block(path, read_existing(path), BLOCK):
        case [{"insert": [{"config": {"python": str(python)}}]}]:
            return python
    return None
