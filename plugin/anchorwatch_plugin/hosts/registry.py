"""The one list of hosts. Each is loaded on first use, so that a server's start does not pay for the others."""

import pkgutil

from anchorwatch.ledger.verifying.verifiers import Verifier
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.session.importing.contract import OwnLogs
from anchorwatch_plugin.hosts.host import Host

_CLASSES = {
    "dsh": "dsh.host:Dsh",
    "claude-code": "claude_code.host:ClaudeCode",
    "codex": "codex.host:Codex",
    "opencode": "opencode.host:Opencode",
}
HOST_NAMES = tuple(_CLASSES)
BRIDGED_NAMES = ("dsh", "opencode")
"""The hosts whose plugin calls the JSON-RPC server. The others have command hooks."""


def find_host(name: str) -> Host | None:
    """None for a host that only speaks the public protocol."""
    return _load(name) if name in _CLASSES else None


def all_hosts() -> dict[str, Host]:
    return {name: _load(name) for name in HOST_NAMES}


def all_own_logs() -> dict[str, OwnLogs]:
    return {name: logs for name, host in all_hosts().items() if (logs := host.own_logs())}


def standalone_verifier(info: SessionInfo) -> Verifier | None:
    return host.standalone_verifier(info) if (host := find_host(info.host)) else None


def _load(name: str) -> Host:
    host_class: type[Host] = pkgutil.resolve_name(f"{__package__}.{_CLASSES[name]}")
    return host_class()
