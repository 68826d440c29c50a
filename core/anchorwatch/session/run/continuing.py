"""Carrying a night on: by `--continue`, by an answer, or in the background."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from anchorwatch.model.errors import BadRequest
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line
from anchorwatch.session import adoption
from anchorwatch.session.run import nights
from anchorwatch.session.run.contract import Headless
from anchorwatch.session.run.nights import Lane, Night
from anchorwatch.session.run.requests import Requests
from anchorwatch.session.run.toolchain import environment_with
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch.workspace.processes import is_alive

WRONG_USAGE = 2
"""How `anchorwatch run` exits if nothing could be started."""
_PROGRAM = (sys.executable, "-P", "-m", "anchorwatch_app")
_POLL_SECONDS = 0.05


class Detached(NamedTuple):
    pid: int
    output: Path
    session: str | None
    exit_code: int | None = None
    """Set if it ended before it was seen at work."""

    def last_words(self) -> str:
        return self.output.read_text(errors="replace").strip().rpartition("\n\n")[2]


def continued(store: Store, name: str, limits: Mapping[str, Any], hosts: Mapping[str, Headless]) -> Night:
    """The night of this session, or with this id, ready to go on. `limits` are those that were given again."""
    night = nights.load_night(store, name)
    if night is None and (night := nights.night_of(log := store.session(name))) is None:
        return _taking_over(log, hosts.get(log.info.host))
    if is_alive(night.process):
        raise BadRequest("Another `anchorwatch run` is at work on this session. Nothing was started.")
    for lane in night.lanes:
        if (earlier := store.find(lane.session)) and os.path.isdir(lane.workspace) and not is_alive(lane.host_process):
            adoption.require_adoptable(earlier)
    night.wait_until = 0  # The operator may have changed account. If not, the first request says so again.
    has_no_time = night.outcome == "out-of-time" or night.seconds >= night.seconds_before + night.limits.seconds
    if "seconds" in limits or has_no_time:
        night.seconds_before = night.seconds
    _give_another_try(store, night)
    return night


def answer(log: SessionLog, text: str, item: str = "") -> str:
    """Answer a question of the session's run, and carry that on if it had stopped. Returns the item, if any waited."""
    store, night = log.store, nights.night_of(log)
    waiting = open_questions(store, night) if night else {}
    if item and item not in waiting:
        raise BadRequest(f"Item {one_line(item)} has no open question. Nothing was sent.")
    if not (night and waiting):
        return ""
    item, requests = item or next(iter(waiting)), Requests(store, night.id)
    with requests.lock.held():
        requests.give_answer(item, mask(text))
        is_running = is_alive((nights.load_night(store, night.id) or night).process)
    if not is_running:
        carry_on(store, night)
    return item


def open_questions(store: Store, night: Night) -> dict[str, str]:
    """By item. One whose answer is on its way is not among them."""
    requests = Requests(store, night.id)
    return {item: question for item, question in night.questions.items() if not requests.answer_to(item)}


def start_detached(store: Store, night: Night, words: Sequence[str] = (), options: Sequence[str] = ()) -> Detached:
    """Carry out a night in a process that outlives this one. Returns once it has a session, or has ended."""
    command = [*_PROGRAM, "run", "--continue", night.id, "--yes", *options]
    env = environment_with(night.toolchain)
    if store.home != Store().home:
        env["ANCHORWATCH_HOME"] = str(store.home)
    output = store.run_dir(night.id) / "run.log"
    with open(output, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": stream, "stderr": stream}
        child = subprocess.Popen([*command, "--", *words], cwd=night.home, env=env, start_new_session=True, **streams)
    while True:
        exit_code, now = child.poll(), nights.load_night(store, night.id) or night
        session = now.sessions[-1] if now.sessions else None
        if exit_code is not None or (session and now.process and now.process.pid == child.pid):
            return Detached(child.pid, output, session, exit_code)
        time.sleep(_POLL_SECONDS)


def carry_on(store: Store, night: Night, words: Sequence[str] = (), options: Sequence[str] = ()) -> None:
    """In the background. Raises BadRequest, with the run's own words, if it could not start."""
    if (started := start_detached(store, night, words, options)).exit_code == WRONG_USAGE:
        cause = started.last_words().rpartition("anchorwatch: ")[2]
        raise BadRequest(f"The run could not go on: {cause} Then: anchorwatch run --continue {night.id}")


def _give_another_try(store: Store, night: Night) -> None:
    """To what was set aside. Not if the night goes on only for an answer, or for a merge."""
    has_answer = len(open_questions(store, night)) < len(night.questions)
    if has_answer or any(each.merges and each.lane is None for each in night.items.values()):
        return
    for attempts in night.items.values():
        if attempts.is_set_aside and not attempts.question:
            attempts.fruitless, attempts.is_set_aside = 0, False
    night.has_tried_fresh, night.set_aside_in_a_row = False, 0


def _taking_over(log: SessionLog, host: Headless | None) -> Night:
    """A night for a session that was started by hand."""
    adoption.require_adoptable(log)
    summary = log.summary()
    words, env = host.recorded(log.info) if host else ([], {})
    task = next((event.text for event in log.timeline.events("prompt")), "")
    return Night(
        host=log.info.host,
        workspace=log.workspace,
        words=words,
        env=env,
        task=task,
        title=one_line(task, 100),
        lanes=[Lane(workspace=log.workspace, session=log.id)],
        sessions=[log.id],
        earlier_tokens=summary.spent.tokens,
        earlier_cost=summary.spent.known_cost,
    )
