"""Recording what each answer of the model shows about its epoch."""

import re

from msgspec.structs import replace

from anchorwatch.model.clock import now_ms
from anchorwatch.session.epochs.files import EpochFiles
from anchorwatch.session.epochs.records import Reply
from anchorwatch.store.sessions import SessionLog

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|[\n。！？]")
_FIRST_WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)?")


def record_reply(log: SessionLog, reply: Reply, *, agent: str | None = None, reasoning: str = "") -> None:
    """Add it to the agent's current epoch, with a count of the sentences of `reasoning` that open "We" or "Let's"."""
    found = map(_FIRST_WORD.search, _SENTENCE_END.split(reasoning))
    words = [word[0].casefold().replace("’", "'") for word in found if word]
    we = sum(word.partition("'")[0] == "we" for word in words)
    counted = replace(reply, at=reply.at or now_ms(), sentences=len(words), we=we, lets=words.count("let's"))
    with log.lock():
        EpochFiles(log, agent).add_reply(counted)
