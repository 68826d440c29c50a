"""Recording what a session's agents say, plan and delegate, away from the path of their calls."""

import contextlib
import json
import threading
from collections import deque
from collections.abc import Iterable

from anchorwatch.model.actions import Action, ActionKind
from anchorwatch.model.clock import now_ms
from anchorwatch.model.conversation import Words, message_event, subagent_event, todos_event
from anchorwatch.model.errors import StoreError
from anchorwatch.model.timeline_events import Event
from anchorwatch.model.todos import Todo, TodoChange
from anchorwatch.store.sessions import SessionLog

# A call follows its words at once. By then that call has been answered.
_DELAY_SECONDS = 0.1
_LOCK_SECONDS = 1
_MOST_WAITING, _TASKS_KEPT = 1000, 64


class Delegations:
    """No host says which call started a subagent, but the subagent's task holds one of that call's arguments."""

    def __init__(self) -> None:
        self._calls: deque[tuple[int, str]] = deque(maxlen=_TASKS_KEPT)

    def note(self, anchor: int, action: Action) -> None:
        if action.kind is ActionKind.WRAPPER:
            with contextlib.suppress(ValueError, AttributeError):
                texts = [each.strip() for each in json.loads(action.detail).values() if isinstance(each, str)]
                self._calls.extend((anchor, text) for text in texts if text)

    def take(self, task: str) -> int | None:
        """The anchor of the call that gave this task."""
        calls = list(self._calls)
        anchor, _ = max((each for each in calls if each[1] in task), key=lambda each: len(each[1]), default=(None, ""))
        for each in calls:
            if each[0] == anchor:
                with contextlib.suppress(ValueError):  # A newer call has pushed it out.
                    self._calls.remove(each)
        return anchor


class Conversation:
    def __init__(self, log: SessionLog) -> None:
        self._log, self.delegations = log, Delegations()
        self._waiting: deque[Words | Event] = deque(maxlen=_MOST_WAITING)
        self._todos: dict[str | None, tuple[Todo, ...]] = {None: log.summary().todos}
        self._subagents: set[str | None] = set()
        self._is_due, self._writing = False, threading.Lock()

    def hear(self, words: Iterable[Words]) -> None:
        self._add([each for each in words if each.text.strip()])

    def plan(self, change: TodoChange, agent: str | None) -> None:
        earlier = self._todos.get(agent, ())
        if (todos := change.applied_to(earlier)) != earlier:
            self._todos[agent] = todos
            self._add([todos_event(todos, now_ms(), agent)])

    def flush(self) -> None:
        """A store that fails costs these words, and is reported by the next action."""
        with self._writing, contextlib.suppress(OSError, StoreError):
            self._is_due = False
            if self._waiting:
                with self._log.lock(_LOCK_SECONDS):  # If it is busy, they go with the next words.
                    taken = [self._event(self._waiting.popleft()) for _ in range(len(self._waiting))]
                    self._log.record_conversation([event for event in taken if event])

    def close(self) -> None:
        self.flush()
        self._waiting.clear()

    def _add(self, news: Iterable[Words | Event]) -> None:
        self._waiting.extend(news)
        if self._waiting and not self._is_due:
            self._is_due = True
            timer = threading.Timer(_DELAY_SECONDS, self.flush)
            timer.daemon = True
            timer.start()

    def _event(self, news: Words | Event) -> Event | None:
        if isinstance(news, Event):
            return news
        if not news.is_task:
            return message_event(news)
        if news.agent in self._subagents:
            return None
        self._subagents.add(news.agent)
        return subagent_event(news, self.delegations.take(news.text))
