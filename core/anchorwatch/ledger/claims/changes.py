"""What the record says about a claim that files were changed."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property

from anchorwatch.ledger.claims.evidence import Evidence
from anchorwatch.ledger.claims.reading import Statement
from anchorwatch.ledger.ledger import Ledger
from anchorwatch.ledger.weakening.test_files import may_hold_tests
from anchorwatch.model.languages.claim_words import claim_words
from anchorwatch.model.records import Anchor
from anchorwatch.model.text import one_line
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.shell.parsing import parse
from anchorwatch.shell.runs.places import other_worktree
from anchorwatch.store.row_filter import RowFilter
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.paths import is_too_broad

_ANCHORS_READ = _CHANGES_READ = 200
_PROMPT_READ = 1000
_BY_PRODUCT = re.compile(r"(?:^|/)(?:__pycache__|\.\w+_cache|htmlcov|coverage)/|(?:^|/)\.coverage|\.(?:pyc|log)$")
# Programs that change things which are not files of the workspace.
_REACHES_OUT = re.compile(
    r"\b(?:gh|glab|ssh|scp|rsync|curl|wget|docker|podman|kubectl|helm|terraform|aws|gcloud|az|psql|mysql|sqlite3|redis-cli"
    r"|mongosh|crontab|systemctl|install|migrate|alembic|git (?:config|remote|worktree|-C))\b|\.git/|\.env\b"
    r"|\.\./|~/|\$HOME"
)
_WRITES = re.compile(r"\b(?:mkdir|cp|mv|rm|touch|ln|tee|chmod|unzip|tar|build|generate)\b|(?<![2&=-])> *[\w.]")
_ABSOLUTE_PATH = re.compile(r"""(?:^|(?<=[\s=>'"(]))/[\w.-]+/[^\s'";|&)]*""")


class ChangeRecord:
    def __init__(self, log: SessionLog, followed: Callable[[], Iterable[str]]) -> None:
        self._log, self._followed, self._lineage = log, followed, Ledger(log).lineage()
        self._summaries = [each.summary() for each in self._lineage]
        prompts = log.timeline.rows(RowFilter(kind=EventKind.PROMPT), limit=1, newest_first=True)
        self.turn_start = prompts[0].seq if prompts else 0

    def last_change(self, worktree: str = "") -> int:
        """The row of the latest change that could alter a test's result, in the workspace or that work tree, or 0."""
        latest = self._log.timeline.latest_changes(_CHANGES_READ)
        unread = latest[-1].seq if len(latest) == _CHANGES_READ else 0
        changes = (each for each in latest if not _BY_PRODUCT.search(each.change.path))
        return next((each.seq for each in changes if self._worktree_of(each.change.path) == worktree), unread)

    def anchors_after(self, seq: int) -> list[Anchor]:
        first = self._log.timeline.rows(RowFilter(kind="anchor", after_seq=seq), limit=1)
        return [each for each in self._latest_anchors if first and each.number >= first[0].anchor]

    def has_own_changes(self) -> bool:
        return any(
            file.own_anchor
            for log in self._lineage
            for file in log.timeline.files(limit=_CHANGES_READ)
            if not _BY_PRODUCT.search(file.path)
        )

    def has_changed_tests(self) -> bool:
        return any(may_hold_tests(path) for log in self._lineage for path in log.timeline.paths())

    def may_have_acted_unseen(self, on_file: str = "") -> bool:
        """Whether part of the session is not on record, or an action may have had its effect elsewhere.

        `on_file` names a file that we follow. Its hash says what became of it, so the only doubt is whether the agent
        means another of that name.
        """
        is_unseen = self._log.info.is_imported or is_too_broad(self._log.workspace)
        if is_unseen or any(each.unchecked or each.open for each in self._summaries):
            return True
        if self._log.timeline.events(EventKind.GAP, last=1):
            return True
        return any(self._reaches_out(anchor, on_file) for anchor in self._latest_anchors)

    def judge(self, said: Statement) -> Evidence:
        if not said.is_in_first_person and self._may_describe_history():
            said = replace(said, is_qualified=True)
        if said.path and (found := self._judge_file(said)):
            return found
        latest = [each for each in self._log.timeline.latest_changes(_CHANGES_READ) if each.seq > self.turn_start]
        latest = [each for each in latest if not _BY_PRODUCT.search(each.change.path)]
        made = (each for each in latest if not each.change.outside)
        # What the agent wrote is likelier to be meant than what a later command did on the side.
        if not said.path and (own := max(made, key=lambda each: each.change.authored, default=None)):
            return Evidence("supported", f"{own.change.path} changed", own.anchor or None)
        if latest or self.has_own_changes() or said.is_qualified or self.may_have_acted_unseen():
            return Evidence("none", "no change on record is surely the one that it means")
        if said.path and not self._is_followed(said.path):
            return Evidence("none", f"{said.path} is not among the files that are followed")
        if any(map(_may_have_written, self._latest_anchors)):
            return Evidence("none", "a command may have changed files that are not followed")
        return Evidence("contradicted", "no file has changed in this session")

    def _judge_file(self, said: Statement) -> Evidence | None:
        for log in reversed(self._lineage):
            for path in log.timeline.paths():
                if self._is_named(path, said.path) and (file := log.timeline.file(path)):
                    if not file.own_anchor:
                        return Evidence("none", f"{path} changed, but not by one of the agent's actions")
                    return Evidence("supported", f"{path} changed", file.own_anchor if log is self._log else None)
        if not said.names_path_as_object or said.is_qualified:
            return None
        name = posixpath.basename(said.path)
        if self._is_followed(said.path):
            unchanged = Evidence("contradicted", f"{said.path} has not changed in this session")
            return None if self.may_have_acted_unseen(on_file=name) else unchanged
        if self.may_have_acted_unseen():
            return None
        is_mentioned = any(name in anchor.intent.command for anchor in self._latest_anchors if anchor.intent)
        if is_mentioned or said.path.startswith("~") or os.path.lexists(os.path.join(self._log.workspace, said.path)):
            return None
        if any(anchor.intent and anchor.intent.command for anchor in self._latest_anchors) and "/" not in said.path:
            return None  # A command may have made it in a folder that is ignored.
        return Evidence("contradicted", f"there is no {said.path}, and no change to it is on record")

    def _may_describe_history(self) -> bool:
        """In a review or a changelog, "Added a parser" is about someone else's work."""
        prompts = (each.text for each in self._log.timeline.events(EventKind.PROMPT, last=1))
        if any(claim_words(one_line(text, _PROMPT_READ))["asks_for_account"].search(text) for text in prompts):
            return True
        latest = self._log.timeline.rows(RowFilter(kind="anchor", after_seq=self.turn_start), limit=_ANCHORS_READ)
        return any(re.search(r"\bgit (?:log|show|blame)\b", row.text) for row in latest)

    def _is_named(self, path: str, name: str) -> bool:
        whole = posixpath.join(self._log.workspace, path)
        return whole.casefold().endswith("/" + name.lstrip("~./").casefold()) or path.endswith(name)

    def _is_followed(self, name: str) -> bool:
        return any(self._is_named(path, name) for path in self._followed())

    @cached_property
    def _latest_anchors(self) -> list[Anchor]:
        return list(self._log.timeline.anchors(self._summaries[-1].last_anchor - _ANCHORS_READ))

    def _reaches_out(self, anchor: Anchor, on_file: str) -> bool:
        if anchor.intent is None or anchor.intent.kind == "other":
            return True
        command, root = anchor.intent.command.replace(self._log.workspace, "."), self._log.workspace
        paths = [path for path in _ABSOLUTE_PATH.findall(command) if not re.match(r"/dev/|/.*\bbin/", path)]
        folders = (each.cwd or "" for each in parse(anchor.intent.command, cwd=os.path.join(root, anchor.intent.cwd)))
        is_inside = all(folder.startswith(root) for folder in folders)
        leaves = bool(paths or _REACHES_OUT.search(command))
        return bool(command) and (not is_inside or (leaves and on_file in command))

    def _worktree_of(self, path: str) -> str:
        return other_worktree(os.path.dirname(os.path.join(self._log.workspace, path)), self._log.workspace)


def _may_have_written(anchor: Anchor) -> bool:
    return bool(anchor.intent and anchor.post and not anchor.post.exit_code and _WRITES.search(anchor.intent.command))
