"""A host whose plugin, the bridge, calls the JSON-RPC server."""

from abc import abstractmethod
from typing import Any

from anchorwatch.model.actions import Action
from anchorwatch.session.pipeline import Pipeline
from anchorwatch_plugin.hosts.host import Host
from anchorwatch_plugin.hosts.methods import Method
from anchorwatch_plugin.hosts.registry import BRIDGED_NAMES, find_host


class BridgedHost(Host):
    additions = "a plugin that reports each prompt and action, and offers the ledger's tools"

    @abstractmethod
    def methods(self, pipeline: Pipeline) -> dict[str, Method]:
        """The methods that are private to its bridge."""

    @abstractmethod
    def to_action(self, tool: str, arguments: Any) -> Action: ...


def bridged_hosts() -> list[BridgedHost]:
    return [host for host in map(find_host, BRIDGED_NAMES) if isinstance(host, BridgedHost)]
