"""How DSH was started, and the command that starts it in that way again."""

import itertools
import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from anchorwatch.model.launch import LaunchRecord, record_of
from anchorwatch.model.session_info import SessionInfo
from anchorwatch_plugin.hosts.dsh import setup

# Headless DSH has no flag for its model, so this overlay takes one from the environment.
MODEL_OVERLAY = Path(__file__).with_name("model.patch.yml")


def program() -> str | None:
    # Beside our Python too: the SDK may share an environment that is not activated.
    return shutil.which("dsh") or shutil.which("dsh", path=os.fspath(Path(sys.executable).parent))


def observe(home: Path, profile: str, app: str, argv: Sequence[str], cwd: str) -> LaunchRecord:
    words = [part for word in argv for part in (word.split("=", 1) if word.startswith("--patch=") else [word])]
    named = [os.path.join(cwd, path) for flag, path in itertools.pairwise(words) if flag == "--patch"]
    patches = tuple(path for path in named if os.path.isfile(path) and Path(path) != MODEL_OVERLAY)
    tools_mode = os.environ.get("DSH_TOOLS_MODE", "")
    return LaunchRecord(home=str(home), profile=profile, app=app, patches=patches, tools_mode=tools_mode)


def has_log(info: SessionInfo) -> bool:
    """Whether the profile that `boot` starts can read DSH's own log of the session."""
    record = record_of(info)
    # DSH's folder name for an id. `headless` stands in for the SDK's profiles, and reads compressed logs only.
    folder = re.sub(r"[^A-Za-z0-9._-]", lambda found: f"~{ord(found[0]):04X}", info.id)
    name = "session.v*.jsonl*" if record.app else "session.v*.jsonl.zstd"
    return any((_home(record) / "sessions").glob(f"*/{folder}/{name}"))


def boot(record: LaunchRecord) -> tuple[list[str], dict[str, str]]:
    """The arguments after `dsh`, before any session or task is named, and the environment to add."""
    env = {
        "DSH_HOME": str(_home(record)),
        "DSH_PERMISSION_MODE": record.permission,
        "DSH_TOOLS_MODE": record.tools_mode,
    }
    patches = list(record.patches)
    if record.provider and record.model and record.app != "web":
        patches.append(str(MODEL_OVERLAY))
        env |= {"ANCHORWATCH_DSH_PROVIDER": record.provider, "ANCHORWATCH_DSH_MODEL": record.model}
    arguments = ["--profile", (record.app and record.profile) or "headless"]
    arguments += [word for path in patches for word in ("--patch", path)]
    return arguments, {name: value for name, value in env.items() if value}


def _home(record: LaunchRecord) -> Path:
    return Path(record.home) if record.home else setup.dsh_home()
