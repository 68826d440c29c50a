"""Which of Claude Code's prompts are a person's, and which a person has taken back with /rewind.

A hook need not say who wrote a prompt, and none fires on a rewind. The transcript shows both, a moment later.
"""

import contextlib
import json
import re

from anchorwatch_plugin.hosts.command_hooks.followed_log import FollowedLog
from anchorwatch_plugin.hosts.command_hooks.payload import PRE, PROMPT, Payload, text_of

_NOTICES = (
    *("<task-notification>", "<system-reminder>", "<local-command-"),
    *("<teammate-message", "<cross-session-message", "<agent-message", "<channel source"),
)
_PERSONS_SOURCES = ("", "user", "sdk")
_SCHEDULERS = ("CronCreate", "ScheduleWakeup")
_LOOK_BACK = 8 << 20
_PASTE_MARK = re.compile(r'</?pasted_content id="\w+">\n?')


def without_paste_marks(prompt: str) -> str:
    """The terminal puts tags around what was pasted into it."""
    bare, marks = _PASTE_MARK.subn("", prompt)
    return bare.strip() if marks else prompt


class Prompts:
    def __init__(self) -> None:
        self._scheduled: set[str] = set()
        self._latest = ("", "")
        """The id and the text of the prompt that began the latest turn."""
        self._log: FollowedLog | None = None
        self._parents: dict[str, str | None] = {}
        """By the id of each prompt that stands, in order: the entry that it follows."""

    def follow(self, transcript: str) -> None:
        self._log = self._log or FollowedLog(transcript, _LOOK_BACK)
        self._log.path = transcript

    def observe(self, event: Payload) -> None:
        if event.name == PRE and event.tool_name in _SCHEDULERS:
            self._scheduled.add(text_of(event.arguments.get("prompt")).strip())
        elif event.name == PROMPT and event.prompt_id != self._latest[0]:
            self._latest = event.prompt_id, event.prompt

    def is_from_host(self, event: Payload) -> bool:
        text = event.prompt.strip()
        return event.source not in _PERSONS_SOURCES or text.startswith(_NOTICES) or text in self._scheduled

    def withdrawn(self) -> list[str]:
        """Since the last call."""
        found = []
        for line in self._log.new_lines() if self._log else ():
            if b'"promptSource"' in line:
                with contextlib.suppress(ValueError):
                    found += self._take(json.loads(line))
        return found

    def _take(self, entry: object) -> list[str]:
        match entry:
            case {"type": "user", "promptId": str(key)} if key in self._parents:
                return []
            case {"type": "user", "promptId": str(key), "promptSource": "system", "message": {"content": content}}:
                # A notice that joins a person's turn has that turn's id, and other words.
                return [key] if key == self._latest[0] and self._latest[1] in text_of(content) else []
            case {"type": "user", "promptId": str(key), "promptSource": str(), "parentUuid": str() | None as parent}:
                keys, parents = list(self._parents), list(self._parents.values())
                rewound = keys[parents.index(parent) :] if parent in parents else []
                for each in rewound:
                    del self._parents[each]
                self._parents[key] = parent
                return rewound
        return []
