"""The two arms of the re-anchor experiment, as files in a DSH home that the bridge offers to new sessions."""

import json
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct, to_builtins
from msgspec.structs import asdict, replace

from anchorwatch.model.errors import SettingsError
from anchorwatch.model.session_info import EpochSettings
from anchorwatch.store import codec
from anchorwatch_plugin.hosts.dsh.setup import bridge_folder
from anchorwatch_plugin.installing import Installation, Replacement, read_existing

CHOICE_VARIABLE = "ANCHORWATCH_PRESET"
"""Chooses the arm in the profiles that have no preset picker."""


class Preset(Struct, frozen=True, forbid_unknown_fields=True, rename={"schema_version": "schemaVersion"}):
    mode: Literal["handoff", "reanchor", "observe"]
    facts: bool
    tail_reasoning: bool
    schema_version: int = codec.FORMAT_VERSION

    def applied_to(self, settings: EpochSettings) -> EpochSettings:
        return replace(settings, **{key: value for key, value in asdict(self).items() if key != "schema_version"})


PRESETS = {
    "reanchor": Preset("reanchor", facts=False, tail_reasoning=False),
    "reanchor-reasoning": Preset("reanchor", facts=False, tail_reasoning=True),
}


class PresetStatus(NamedTuple):
    id: str
    state: Literal["installed", "modified", "damaged", "missing"]
    path: Path


def preset_path(home: Path, name: str) -> Path:
    return bridge_folder(home) / f"preset-{name}.json"


def plan_install(home: Path) -> Installation:
    return Installation(
        tuple(
            _change(home, name, json.dumps(to_builtins(each), indent=2).encode() + b"\n")
            for name, each in PRESETS.items()
        ),
        (
            "In DSH's web UI, restart it and pick a re-anchor preset for a new session.",
            f"In any other profile, start DSH with {CHOICE_VARIABLE} set to {' or '.join(PRESETS)}.",
        ),
    )


def plan_remove(home: Path) -> Installation:
    notes = ("Recorded sessions stay. DSH's web UI reopens a session only while its preset is installed.",)
    return Installation(tuple(_change(home, name, None) for name in PRESETS), notes)


def status(home: Path) -> list[PresetStatus]:
    def state(name: str) -> Literal["installed", "modified", "damaged", "missing"]:
        try:
            return "installed" if read_preset(home, name) == PRESETS[name] else "modified"
        except SettingsError:
            return "damaged" if preset_path(home, name).exists() else "missing"

    return [PresetStatus(name, state(name), preset_path(home, name)) for name in PRESETS]


def read_preset(home: Path, name: str) -> Preset:
    if name not in PRESETS:
        raise SettingsError(f"There is no preset {name!r}. The presets are {' and '.join(PRESETS)}.")
    content = read_existing(path := preset_path(home, name))
    if content is None:
        raise SettingsError(f"The preset {name} is not installed. Run `anchorwatch presets install`.")
    try:
        return codec.decode(content, Preset)
    except codec.Damaged as error:
        raise SettingsError(f"{path} cannot be used ({error}). `anchorwatch presets install` restores it.") from error


def picker_entries(home: Path) -> list[dict[str, str]]:
    """How the installed presets are listed in DSH."""
    return [
        {
            "id": name,
            "name": f"Re-anchor, {'with' if PRESETS[name].tail_reasoning else 'no'} reasoning",
            "description": "An anchorwatch experiment: each compaction restarts the conversation from one message.",
        }
        for name, state, _ in status(home)
        if state != "missing"
    ]


def _change(home: Path, name: str, content: bytes | None) -> Replacement:
    # A file that the user has edited is theirs too: it gets a diff and a backup.
    edited = any(each.id == name and each.state in ("modified", "damaged") for each in status(home))
    return Replacement(path := preset_path(home, name), read_existing(path), content, ours=not edited)
