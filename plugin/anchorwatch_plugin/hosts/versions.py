"""Comparing a host's version with the one that is tested."""

import os
import re
import subprocess
from collections.abc import Mapping

from anchorwatch.model.diagnosis import Diagnosis
from anchorwatch.model.text import one_line


def reported_version(program: str | None, env: Mapping[str, str] | None = None) -> str:
    """Empty if the program is missing or does not say."""
    if program is None:
        return ""
    try:
        done = subprocess.run(
            [program, "--version"], env={**os.environ, **(env or {})}, capture_output=True, timeout=30
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    found = re.search(r"\d+\.\d+[\w.+-]*", done.stdout.decode(errors="replace"))
    return found[0] if found else ""


def diagnose_version(host: str, version: str, tested: str) -> Diagnosis:
    if version == tested:
        return Diagnosis("ok", host, f"{version} is the tested version.")
    what = f"{one_line(version, 40)} is not a tested version" if version else "Its version is unknown"
    advice = f"{tested} is tested. A host that changes its events or its writes shows as gaps or mismatches."
    return Diagnosis("warning", host, f"{what}.", advice)
