"""opencode under `anchorwatch run`."""

from collections.abc import Sequence

from anchorwatch.model.launch import record_of
from anchorwatch.model.session_info import SessionInfo
from anchorwatch_plugin.hosts.contract import Permissions
from anchorwatch_plugin.hosts.opencode import launching
from anchorwatch_plugin.hosts.opencode.integration import can_resume, standalone_verifier

__all__ = ["can_resume", "command", "model", "permissions", "recorded", "standalone_verifier"]


def command(words: Sequence[str], prompt: str, resume: str | None) -> tuple[str, ...]:
    return launching.one_turn([word for word in words if word != "--standalone"], prompt, resume)


def recorded(info: SessionInfo) -> tuple[list[str], dict[str, str]]:
    return launching.words_of(record_of(info)), launching.home_of(record_of(info))


def model(words: Sequence[str]) -> str:
    """opencode reports costs itself, so whether a price is known shows only once the model has answered."""
    return ""


def permissions(words: Sequence[str], workspace: str) -> Permissions:
    options = {flag: values for flag, *values in launching.known_options(words)}
    agent = options.get("--agent", ["its default agent"])[0]
    asking = "approved" if "--auto" in options else "refused"
    summary = f"the rules of {agent}; what they would ask about is {asking}"
    return Permissions(summary=summary, can_edit=agent != "plan", can_run=True, advice="Leave out --agent plan.")
