"""DSH as the command line sees it."""

import os
import shutil
import sys
from pathlib import Path

from anchorwatch.ledger import Verifier
from anchorwatch.model.diagnosis import Diagnosis
from anchorwatch.model.launch import record_of
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.store.sessions import Store
from anchorwatch_plugin.hosts.contract import Launch
from anchorwatch_plugin.hosts.dsh import diagnosing, launching, setup
from anchorwatch_plugin.hosts.dsh.headless_verifier import HeadlessVerifier
from anchorwatch_plugin.installing import Installation


def is_present() -> bool:
    return program() is not None or setup.dsh_home().is_dir()


def plan_install() -> Installation:
    return setup.plan_install(setup.dsh_home())


def plan_uninstall() -> Installation:
    return setup.plan_uninstall(setup.dsh_home())


def diagnose(store: Store) -> list[Diagnosis]:
    return diagnosing.diagnose(store, setup.dsh_home(), program())


def can_resume(info: SessionInfo) -> bool:
    return launching.has_log(info)


def launch(info: SessionInfo, prompt: str, fresh: bool) -> Launch:
    arguments, env = launching.command(info, prompt, fresh)
    return Launch((program() or "dsh", *arguments), info.workspace, env)


def standalone_verifier(info: SessionInfo) -> Verifier | None:
    return HeadlessVerifier(found, record_of(info)) if (found := program()) else None


def program() -> str | None:
    # Beside our Python too: the SDK may share an environment that is not activated.
    return shutil.which("dsh") or shutil.which("dsh", path=os.fspath(Path(sys.executable).parent))
