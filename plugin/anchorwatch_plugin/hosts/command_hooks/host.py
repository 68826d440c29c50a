"""A host that runs a command of ours at each event."""

from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path

from anchorwatch.model.errors import BadRequest
from anchorwatch.model.launch import record_of
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.model.text import one_line
from anchorwatch_plugin.hosts.command_hooks import registration
from anchorwatch_plugin.hosts.command_hooks.adapter import Adapter
from anchorwatch_plugin.hosts.command_hooks.settings_file import read_document
from anchorwatch_plugin.hosts.host import Host
from anchorwatch_plugin.hosts.registry import find_host
from anchorwatch_plugin.installing import InstallError


class HookedHost(Host):
    additions = "hooks that report each prompt and action, and an MCP server with the ledger's tools"
    handlers: registration.Handlers

    @abstractmethod
    def hooks_file(self, env: Mapping[str, str]) -> Path: ...

    @abstractmethod
    def adapter(self, owner: int) -> Adapter:
        """It follows one session, whose hooks this process runs."""

    def can_resume(self, info: SessionInfo) -> bool:
        return Path(record_of(info).transcript).is_file()

    def has_outdated_hooks(self, env: Mapping[str, str]) -> bool:
        """`env` is the host's. Hooks that a person has put in some other file are theirs to keep up."""
        try:
            document = read_document(self.hooks_file(env))
        except InstallError:
            return False  # The host says so itself.
        installed = {each.event: each.handler for each in registration.our_handlers(document)}
        wanted = registration.wanted_handlers(self.name, self.handlers)
        return bool(installed) and any(installed.get(event) != handler for event, handler in wanted.items())


def hooked_host(name: str) -> HookedHost:
    if not isinstance(host := find_host(name), HookedHost):
        raise BadRequest(f"{one_line(name)!r} is not a host with command hooks")
    return host
