"""opencode as the command line sees it."""

import json
import os
import sys
from pathlib import Path

from anchorwatch.ledger import Verifier
from anchorwatch.model.diagnosis import Diagnosis
from anchorwatch.model.launch import record_of
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.model.text import one_line
from anchorwatch.session import spool
from anchorwatch.store.sessions import Store
from anchorwatch_plugin.hosts.contract import Launch
from anchorwatch_plugin.hosts.javascript import plugin_files, round_trip
from anchorwatch_plugin.hosts.opencode import launching
from anchorwatch_plugin.hosts.versions import diagnose_version, reported_version
from anchorwatch_plugin.installing import Installation, Replacement, read_existing

HOST, TESTED_VERSION = "opencode", "2.2.5"
_INSTALL = "Run `anchorwatch install opencode`."


def config_folder() -> Path:
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "opencode")
    return Path(os.environ.get("OPENCODE_CONFIG_DIR") or usual).expanduser().absolute()


def is_present() -> bool:
    return launching.program() is not None or config_folder().is_dir()


def plan_install() -> Installation:
    """opencode loads whatever is in `plugins/`, so none of its own files is edited."""
    entry = config_folder() / "plugins" / "anchorwatch.js"
    source = (
        f"import {{ plugin }} from '../anchorwatch/index.mjs'\n\nexport default plugin({json.dumps(sys.executable)})\n"
    )
    modules = plugin_files(Path(__file__).with_name("bridge"), config_folder() / "anchorwatch")
    note = "If opencode's background service is running, restart it: `opencode service restart`."
    return Installation((*modules, Replacement(entry, read_existing(entry), source.encode(), ours=True)), (note,))


def plan_uninstall() -> Installation:
    files = reversed(plan_install().replacements)
    return Installation(tuple(Replacement(each.path, each.before, None, ours=True) for each in files))


def diagnose(store: Store) -> list[Diagnosis]:
    version = reported_version(launching.program())
    found = [diagnose_version(HOST, version, TESTED_VERSION)]
    if not plan_uninstall().pending:
        return [*found, Diagnosis("warning", HOST, f"The plugin is not installed in {config_folder()}.", _INSTALL)]
    if version.startswith(("0.", "1.")):
        found.append(Diagnosis("problem", HOST, "opencode 1 cannot load this plugin.", "Upgrade to opencode 2."))
    if plan_install().pending:
        message = "The plugin's files are missing, changed or from another installation."
        return [*found, Diagnosis("problem", HOST, message, _INSTALL)]
    found += [Diagnosis("ok", HOST, f"The plugin is installed in {config_folder()}."), round_trip(HOST, sys.executable)]
    reasons = dict.fromkeys(each.reason for each in spool.waiting(store) if each.host == HOST)
    return found + [Diagnosis("warning", HOST, f"Events went unrecorded: {one_line(each, 400)}.") for each in reasons]


def can_resume(info: SessionInfo) -> bool:
    """Given an id that it no longer has, opencode starts a session under it, and the brief still arrives."""
    return True


def launch(info: SessionInfo, prompt: str, fresh: bool) -> Launch:
    record, session = record_of(info), None if fresh else info.id
    command = launching.one_turn(launching.words_of(record), prompt, session, record.program)
    if not record.headless:
        words = [*record.words(only=["--auto"]), *([f"--session={session}"] if session else []), f"--prompt={prompt}"]
        command = (launching.program(record.program) or HOST, "--standalone", *words)
    return Launch(command, info.workspace, launching.home_of(record))


def standalone_verifier(info: SessionInfo) -> Verifier | None:
    return launching.OpencodeVerifier(record_of(info))
