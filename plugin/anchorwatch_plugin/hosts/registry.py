"""The one list of hosts. A host is a folder here, and the modules in that folder say how it connects."""

import importlib
import importlib.util
from typing import Any, cast

from anchorwatch.ledger import Verifier
from anchorwatch.model.session_info import SessionInfo
from anchorwatch_plugin.hosts.contract import Headless, Integration, RpcHost

HOST_NAMES = (
    "dsh",
    "claude-code",
    "codex",
    "opencode",
)


def integration(host: str) -> Integration | None:
    """How to install, diagnose, resume and verify. None for a host that only speaks the public protocol."""
    return cast(Integration | None, module_of(host, "integration"))


def headless(host: str) -> Headless | None:
    return cast(Headless | None, module_of(host, "headless"))


def rpc_hosts() -> dict[str, RpcHost]:
    """The hosts whose plugin calls the JSON-RPC server."""
    return {host: found for host in HOST_NAMES if (found := module_of(host, "rpc"))}


def standalone_verifier(info: SessionInfo) -> Verifier | None:
    return host.standalone_verifier(info) if (host := integration(info.host)) else None


def module_of(host: str, name: str) -> Any:
    """None if there is no such host, or its folder has no such module."""
    module = f"{__package__}.{host.replace('-', '_')}.{name}"
    return importlib.import_module(module) if host in HOST_NAMES and importlib.util.find_spec(module) else None
