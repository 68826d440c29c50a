"""Every key, as data. A name here is an action, a binding's id and an entry of the [keys] setting."""

import re
from typing import NamedTuple, Protocol, cast

from textual.binding import Binding, BindingType
from textual.dom import DOMNode
from textual.keys import Keys

from anchorwatch.store.sessions import Store


class Key(NamedTuple):
    default: str
    meaning: str
    label: str = ""
    """With a label, the key is offered at the foot of the screen, in the order of this table."""


ACTING = "Act"
"""The group of the keys that change something."""
GROUPS = {
    ACTING: {
        "decide": Key("h", "See what the held call would lose, and allow or deny it", "decide"),
        "say": Key("s", "Say something to the agent, or answer its question", "say"),
        "adopt": Key("c", "Carry on: adopt the session, and resume it", "adopt"),
        "keep_going": Key("K", "Keep it going until it is verified, with `anchorwatch run`"),
        "jobs": Key("J", "See the run's items, and choose how many are worked on side by side"),
        "land": Key("L", "Land the run's verified commits on your branch, or remove its worktree"),
        "acknowledge": Key(
            "a", "Acknowledge this divergence or claim; in the overview, all that the session needs", "ack"
        ),
        "acknowledge_all": Key("A", "Acknowledge all that the session needs", "ack all"),
        "restore": Key("r", "Restore files to before this row, or undo a restore", "restore"),
        "undo": Key("u", "Take out this action or this hunk, and keep later edits", "undo"),
        "mark_read": Key("m", "Mark this file as read, until it changes", "mark read"),
        "comment": Key("i", "Comment on this line", "comment"),
        "send_comments": Key("U", "Send your comments to the agent, as one message", "send comments"),
        "import_logs": Key("I", "Import the sessions in the hosts' own logs"),
        "restore_lost": Key("b", "Bring back the work that was lost last"),
        "restore_verified": Key("R", "Restore files to the last verified round"),
        "verify": Key("v", "Verify this claim", "verify"),
        "accept": Key("x", "Accept the round's flagged tests", "accept tests"),
        "adopt_check": Key("C", "Make the agent's test command a check", "use as check"),
        "pause_agent": Key("P", "Pause the agent before its next call, or let it go on"),
        "stop": Key("S", "Stop the agent's turn, and the run that drives it"),
        "protect": Key("M", "Set this workspace's protection mode"),
    },
    "Find": {
        "open": Key("enter", "Open the session, or enlarge the details", "open"),
        "pane": Key("w", "Go to the tmux pane that the agent runs in", "its pane"),
        "search_all": Key("F", "Search every session", "search all"),
        "file_history": Key("H", "A file's history, across the project's sessions", "file history"),
        "next_divergence": Key("e", "Next divergence", "next ✗"),
        "previous_divergence": Key("E", "Previous divergence"),
        "jump": Key("o", "Show this on the timeline, or a round in the ledger", "go to"),
        "filter": Key("f", "Filter by words; !word leaves out", "filter"),
        "search": Key("/", "Search; #27 goes to action 27", "search"),
        "next_match": Key("n", "Next match"),
        "previous_match": Key("N", "Previous match"),
        "trouble": Key("!", "Show only the trouble", "trouble"),
        "fold": Key("z", "Fold or unfold these reads, this subagent or this turn", "fold"),
        "fold_all": Key("Z", "Fold or unfold every turn"),
        "follow": Key("p,=", "Follow new rows, or stop following", "follow"),
    },
    "Move": {
        "down": Key("j,down", "Down"),
        "up": Key("k,up", "Up"),
        "page_down": Key("pagedown,ctrl+d", "A page down"),
        "page_up": Key("pageup,ctrl+u", "A page up"),
        "top": Key("g,home", "To the first row"),
        "bottom": Key("G,end", "To the last row"),
        "timeline": Key("1", "The timeline"),
        "ledger": Key("2", "The ledger"),
        "review": Key("3,5", "The review of the changed files"),
        "epochs": Key("4", "The epochs"),
        "next_view": Key("]", "Next view"),
        "previous_view": Key("[", "Previous view"),
    },
    "Console": {
        "back": Key("escape", "Back: leave the details, the filter, then the session", "back"),
        "command_palette": Key(":,ctrl+p", "The command palette"),
        "copy": Key("y", "Copy the details to the clipboard"),
        "switch_theme": Key("t", "Switch between dark and light"),
        "help": Key("?", "Help", "help"),
        "quit": Key("q", "Quit. Recording goes on without the console", "quit"),
    },
}
KEYS = {name: key for group in GROUPS.values() for name, key in group.items()}
# These act before the next key is routed. Otherwise words that arrive in the same burst would be taken for commands.
_PROMPTS = ("filter", "search")
_NAMED = {key.value for key in Keys}
_CHARACTER = re.compile(r"((ctrl|alt|shift)\+)*\S")


class _HasKeymap(Protocol):
    keymap: dict[str, str]


def bind(*names: str) -> list[BindingType]:
    return [Binding(KEYS[name].default, name, KEYS[name].meaning, id=name, priority=name in _PROMPTS) for name in names]


class Keymap(NamedTuple):
    keys: dict[str, str]
    mistakes: list[str]


def read_keymap(store: Store) -> Keymap:
    """The keys of every action, with the [keys] setting applied. An action whose entry is wrong keeps its default."""
    where, chosen, mistakes = f"{store.config.path}: keys", {}, []
    for name, written in store.settings().keys.items():
        keys = [key.strip() for key in written.split(",")]
        if name not in KEYS:
            mistakes.append(f"{where}.{name} is not an action. Allowed: {', '.join(KEYS)}.")
        elif not all(key in _NAMED or _CHARACTER.fullmatch(key) for key in keys):
            mistakes.append(f'{where}.{name} = {written!r} is wrong. Allowed: keys such as "d", "f5" or "d,ctrl+n".')
        else:
            chosen[name] = ",".join(keys)
    while clash := _first_clash(keymap := _with_defaults(chosen)):
        key, first, second = clash
        mistakes.append(f"{where}: {key!r} is given to both {first} and {second}. Move one of them.")
        if chosen.pop(second if second in chosen else first, None) is None:
            chosen.clear()
    return Keymap(keymap, mistakes)


def _with_defaults(chosen: dict[str, str]) -> dict[str, str]:
    return {name: key.default for name, key in KEYS.items()} | chosen


def _first_clash(keymap: dict[str, str]) -> tuple[str, str, str] | None:
    """A key, and two actions that both have it."""
    owners: dict[str, str] = {}
    for name, keys in keymap.items():
        for key in keys.split(","):
            if owners.setdefault(key, name) != name:
                return key, owners[key], name
    return None


def settings_warning(store: Store) -> str:
    """What is wrong in config.toml, its keys included. Empty if nothing is."""
    warning = store.config.warning() or " ".join(read_keymap(store).mistakes)
    return warning.replace(str(store.config.path), store.config.path.name)


def key_name(key: str) -> str:
    return {"escape": "esc", "down": "↓", "up": "↑", "pagedown": "pgdn", "pageup": "pgup"}.get(key, key)


def key_for(node: DOMNode, name: str) -> str:
    """The first key of that action, as the operator has it."""
    return key_name(cast(_HasKeymap, node.app).keymap[name].split(",")[0])
