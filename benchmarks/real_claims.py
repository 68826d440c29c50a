"""Replays real Claude Code sessions, and prints what the record makes of each claim of a pass, as lines of JSON.

    python benchmarks/real_claims.py CLONE all|tuning|held-out [--every-message]

CLONE has the branch entire/checkpoints/v1, where the program Entire keeps transcripts. Nothing in them is run: each
command is given its recorded output, and each edit changes a stand-in file. So what a command or a subagent did to
the files is missing, and claims of changes and commits are left out.
"""

import contextlib
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from anchorwatch import Action, Outcome, Store, Supervisor
from anchorwatch.ledger.claims.contradictions import latest_claims
from anchorwatch.ledger.weakening.test_files import is_test_file
from anchorwatch.model.evidence import CHECKS

BRANCH = "entire/checkpoints/v1"
Record = dict[str, Any]


def git(clone: str, *arguments: str) -> str:
    return subprocess.run(["git", "-C", clone, *arguments], capture_output=True).stdout.decode(errors="replace")


def longest_transcripts(clone: str) -> dict[str, str]:
    """By session, the path of its longest one."""
    longest: dict[str, tuple[int, str]] = {}
    for line in git(clone, "ls-tree", "-r", "-l", BRANCH).splitlines():
        *_, size, path = line.split()
        if path.endswith("/full.jsonl") and size.isdecimal():
            about = git(clone, "show", f"{BRANCH}:{path.removesuffix('full.jsonl')}metadata.json")
            session = json.loads(about or "{}").get("session_id", path)
            longest[session] = max(longest.get(session, (0, "")), (int(size), path))
    return {session: path for session, (_, path) in sorted(longest.items())}


def transcripts(clone: str, half: str) -> Iterator[tuple[str, list[Record]]]:
    """Of each session in that half. A hash of its id decides the half."""
    for session, path in longest_transcripts(clone).items():
        if half == "all" or hashlib.sha256(session.encode()).digest()[0] % 2 == (half == "tuning"):
            yield session, list(main_agents_records(git(clone, "show", f"{BRANCH}:{path}")))


def main_agents_records(transcript: str) -> Iterator[Record]:
    for line in transcript.split("\n"):
        with contextlib.suppress(ValueError):  # A few lines are damaged.
            record = json.loads(line)
            if isinstance(record, dict) and {"message", "cwd"} <= record.keys() and not record.get("isSidechain"):
                yield record


class Replay:
    def __init__(self, supervisor: Supervisor, workspace: Path, their_root: str, every_message: bool) -> None:
        self._supervisor, self._workspace, self._every_message = supervisor, workspace, every_message
        self._their_root = re.compile(re.escape(their_root).replace(r"\\", r"[\\/]+"), re.IGNORECASE)
        self._session = supervisor.start(workspace).session
        self._log = supervisor.store.session(self._session)
        self._calls: dict[str, tuple[Record, str]] = {}
        self._said = ""

    def take(self, record: Record) -> Iterator[Record]:
        content = record["message"]["content"]
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if block["type"] == "tool_use":
                yield from self.end_turn(is_closing=False)
                self._calls[block["id"]] = block, self._moved(record["cwd"])
            elif block["type"] == "tool_result" and block["tool_use_id"] in self._calls:
                self._answer(block, record.get("toolUseResult"))
            elif block["type"] == "text" and record["type"] == "assistant":
                self._said = block["text"].strip() or self._said
            elif block["type"] == "text" and not record.get("isMeta"):
                yield from self.end_turn(is_closing=True)
                self._supervisor.prompt(self._session, block["text"][:2000])

    def end_turn(self, is_closing: bool) -> Iterator[Record]:
        message, self._said = self._said, ""
        if message and (is_closing or self._every_message):
            self._supervisor.turn_end(self._session, message)
            claims = [each for each in latest_claims(self._log) if each.subject in CHECKS]
            fields = ("text", "subject", "evidence", "reason", "needs_run")
            told = [{name: getattr(each, name) for name in fields} for each in claims]
            yield {"message": message, "closing": is_closing, "claims": told}

    def _moved(self, text: str) -> str:
        return self._their_root.sub(str(self._workspace), text)

    def _answer(self, result: Record, details: Any) -> None:
        call, cwd = self._calls.pop(result["tool_use_id"])
        content, has_failed = result.get("content") or "", bool(result.get("is_error"))
        output = content if isinstance(content, str) else "\n".join(each.get("text", "") for each in content)
        if command := call["input"].get("command"):
            code = re.match(r"Exit code (\d+)\n?", output) if has_failed else None
            if code or not has_failed:
                is_running = isinstance(details, dict) and bool(details.get("backgroundTaskId"))
                output = output[code.end() :] if code else output
                self._supervisor.pre(self._session, call["id"], Action.shell(self._moved(command)), cwd=cwd)
                outcome = Outcome("ok", int(code[1]) if code else 0, self._moved(output), is_running)
                self._supervisor.post(self._session, call["id"], outcome)
        elif call["name"] == "TaskOutput":
            self._supervisor.pre(self._session, call["id"], Action.read(tool="TaskOutput"))
            self._supervisor.post(self._session, call["id"], Outcome(output=output))
        elif call["name"] in ("Edit", "MultiEdit", "Write") and not has_failed:
            file = Path(os.path.normpath(self._moved(call["input"]["file_path"]).replace("\\", "/")))
            if file.is_relative_to(self._workspace):
                text = (file.read_bytes() if file.exists() else b"") + b"edited\n"
                self._supervisor.pre(self._session, call["id"], Action.write(str(file), text))
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(text)
                self._supervisor.post(self._session, call["id"], Outcome())


def main(clone: str, half: str, *options: str) -> None:
    os.environ["ANCHORWATCH_MONITOR"] = "0"  # It would write to each store while that is being removed.
    paths = git(clone, "ls-tree", "-r", "--name-only", "HEAD").splitlines()
    stand_ins = [path for path in paths if is_test_file(path) or path.endswith(("package.json", "mise.toml"))]
    for session, records in transcripts(clone, half):
        with tempfile.TemporaryDirectory() as folder, Supervisor(Store(Path(folder, "store"))) as supervisor:
            workspace = Path(folder, "workspace").resolve()
            workspace.mkdir()
            for path in stand_ins:
                (workspace / path).parent.mkdir(parents=True, exist_ok=True)
                (workspace / path).touch()
            root = min((each["cwd"] for each in records), key=len, default="/")
            replay = Replay(supervisor, workspace, root, "--every-message" in options)
            found = [each for record in records for each in replay.take(record)]
            for each in (*found, *replay.end_turn(is_closing=True)):
                print(json.dumps({"session": session, **each}, ensure_ascii=False))


if __name__ == "__main__":
    main(*sys.argv[1:])
