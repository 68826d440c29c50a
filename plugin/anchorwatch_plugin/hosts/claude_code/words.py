"""What Claude Code's agents say, from the entries of their transcripts."""

from typing import Any

from anchorwatch.model.conversation import Words
from anchorwatch_plugin.hosts.command_hooks.followed_log import milliseconds
from anchorwatch_plugin.hosts.command_hooks.payload import text_of


def words_in(entry: Any, agent: str | None) -> list[Words]:
    match entry:
        case {"isApiErrorMessage": True} | {"message": {"model": "<synthetic>"}}:
            return []  # The host wrote it.
        case {"type": "assistant", "message": {"content": list(blocks)}, "timestamp": str(at)}:
            texts = [text_of(each) for each in blocks if isinstance(each, dict) and each.get("type") == "text"]
            return [Words(text, milliseconds(at), agent) for text in texts]
        case {"type": "user", "parentUuid": None, "message": {"content": task}, "timestamp": str(at)} if agent:
            return [Words(text_of(task), milliseconds(at), agent, is_task=True)]
    return []
