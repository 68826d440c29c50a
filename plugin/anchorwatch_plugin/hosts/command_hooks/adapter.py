"""What differs between the hosts that have command hooks. A `HookedHost` makes an adapter for each session."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Protocol

from anchorwatch.model.actions import Action, Outcome
from anchorwatch.model.conversation import Words
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.launch import LaunchRecord
from anchorwatch.model.timeline_events import Failure
from anchorwatch.model.usage import Usage
from anchorwatch.session.pipeline import OpenCall
from anchorwatch_plugin.hosts.command_hooks.payload import PROMPT, Payload


class Adapter(Protocol):
    says_goodbye: bool
    """It sends SessionEnd whenever it is closed, even by a signal."""
    obeys_stop: bool
    """It ends the turn when a tool's hook answers `"continue": false`. Otherwise it takes SIGINT, if headless."""
    session_variable: str
    """Names the session in the environment of its commands, if one process runs those of several sessions."""

    def terminal(self, payload: Payload, env: Mapping[str, str], taken: Collection[int]) -> int | None:
        """The person's own process, if the hooks' parent is a shared one. Other sessions have those in `taken`."""

    def came_from(self, payload: Payload, command: Sequence[str]) -> str:
        """The session that this one was forked from, where the host says."""

    def workspace(self, event: Payload, env: Mapping[str, str]) -> str: ...

    def launch(self, command: Sequence[str], cwd: str, env: Mapping[str, str]) -> LaunchRecord:
        """What `resume` will need of the host's command line, which was run in `cwd`."""

    def observe(self, event: Payload) -> list[str]:
        """Called first for every event. Returns the calls whose background command is now known to be over."""

    def interrupted_agents(self) -> list[str | None]:
        """Asked between events: the agents that a person has just stopped, if no event will say so."""

    def failure(self, payload: Payload | None) -> Failure | None:
        """News of an error that ended the turn. Also asked between events, with no payload."""

    def usage(self) -> tuple[list[Usage], float | None]:
        """The model's answers since the last call, and the host's own total of the cost if it has given a new one."""

    def words(self) -> list[Words]:
        """What the agents have said since the last call, as far as `usage` has read."""

    def waiting_for(self) -> str | None:
        """What the host is asking its user right now. Empty for nothing, and None if that cannot be told."""

    def can_ask(self, event: Payload) -> bool:
        """Whether, in its terminal, the host would put a hook's question about this call to its user."""

    def action(self, event: Payload) -> tuple[Action, str]:
        """The call that is about to run, and its working directory."""

    def outcome(self, event: Payload, action: Action) -> Outcome: ...

    def unanswered(self, event: Payload, call: OpenCall, turn_is_over: bool) -> Outcome | None:
        """What became of another open call of the same agent, if it is clear by now that no Post will say."""

    def is_from_host(self, prompt: Payload) -> bool:
        """Whether it is one of the host's own notices, or was scheduled."""

    def as_typed(self, prompt: str) -> str:
        """Without what the host has put around a person's words."""

    def withdrawn_prompts(self) -> list[str]:
        """The ids of those that have since been rewound, or shown to be no person's."""

    def moved(self, event: Payload) -> bool:
        """Whether the session has a new home from this event on: its `cwd`, and its `transcript_path`."""

    def task_of(self, event: Payload) -> str | None:
        """What the event's subagent was asked to do."""

    def has_compacted(self, event: Payload) -> bool: ...


def is_typed(adapter: Adapter, event: Payload) -> bool:
    """Whether this is a person's prompt."""
    return event.name == PROMPT and event.agent_id is None and not adapter.is_from_host(event)


def workspace_of(adapter: Adapter, payload: Payload, env: Mapping[str, str]) -> str:
    if not os.path.isabs(folder := adapter.workspace(payload, env)):
        raise BadRequest("the event names no workspace")
    return os.path.realpath(folder)
