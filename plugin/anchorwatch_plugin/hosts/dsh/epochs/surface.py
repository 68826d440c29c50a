"""What a re-anchored agent is shown: its system prompt, its two bootstrap tools, and what is withheld."""

from typing import Any

from msgspec import Struct

from anchorwatch.model.session_info import EpochSettings

MINIMAL_PROMPT = "You are a helpful software engineer assistant."
EDITOR = "str_replace_editor"
WITHHELD = ("agent-instructions", "skill-catalog", "time-context")
"""The kinds of DSH's own messages that wait for promotion. DSH then sends them again by itself."""

_SHELLS = {"bash", "pwsh"}
_PACKAGE = "@deepseek-ai/dsh-"
_TIMEOUT = {"timeoutMs": 300_000}
_GIT_BASH = (
    "Run a command in Git Bash. Each call starts a new shell in the working directory, "
    "so `cd` and variables do not carry over. Write paths with forward slashes."
)


class Composition(Struct, frozen=True):
    """An agent as DSH composed it, before we changed anything."""

    persona: str = ""
    tools: tuple[str, ...] = ()


def gate_plan(settings: EpochSettings, platform: str, persona: str = "") -> dict[str, Any]:
    """`platform` is Node's name for it."""
    tools: dict[str, Any] = {"editor": f"{_PACKAGE}tool-str-replace-editor", "terminal": []}
    shell = "pwsh" if platform == "win32" and settings.windows_shell == "pwsh" else "bash"
    if platform == "win32" and shell == "bash":
        tools["gitBash"] = {"path": settings.git_bash_path, "description": _GIT_BASH}
    else:
        tools["terminal"] = [
            {"name": f"{_PACKAGE}terminal", "config": {}},
            {"name": f"{_PACKAGE}terminal-bash", "config": {"shellDialect": shell, **_TIMEOUT}},
            {"name": f"{_PACKAGE}tool-{shell}-persistent", "config": _TIMEOUT},
        ]
    return {"system": MINIMAL_PROMPT, "pair": [shell, EDITOR], "withheld": WITHHELD, "tools": tools, "persona": persona}


def obstacle(agent: Composition, *, is_child: bool) -> str:
    """What kind of agent this is, if it is one that has to do without re-anchoring."""
    if agent.tools == ("run_code",):  # Minimal's prompt would remove the instructions for writing its programs.
        return "Code mode"
    if not is_child and _SHELLS.isdisjoint(agent.tools):  # A setting of ours must not hand it one.
        return "An agent with no shell"
    return ""


def missing_tools(child: Composition, parent: Composition | None) -> list[str]:
    """The bootstrap tools that a child's limits deny it. Mounting them all the same would lift those limits."""
    # Few profiles have the editor, and then a child that may write and edit files may have it too.
    editor_was_denied = parent is not None and EDITOR in parent.tools
    may_edit = EDITOR in child.tools or (not editor_was_denied and {"write", "edit"} <= set(child.tools))
    return ["a shell"] * _SHELLS.isdisjoint(child.tools) + [EDITOR] * (not may_edit)


def deferred_persona(child: Composition, parent: Composition | None) -> str:
    """A persona that the child only inherited is the deployment's, which Minimal's prompt replaces."""
    return child.persona if parent is not None and child.persona != parent.persona else ""
