"""What git says about a claim that something was committed."""

import re

from anchorwatch.ledger.claims.changes import ChangeRecord
from anchorwatch.ledger.claims.evidence import Evidence
from anchorwatch.ledger.claims.reading import Statement
from anchorwatch.ledger.ledger import Ledger
from anchorwatch.model.evidence import Subject
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.shell.parsing import parse
from anchorwatch.shell.programs.table import Kind, program_of
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.git import Repository

_RUNS_READ, _ANCHORS_READ = 50, 200
_NONE = Evidence("none", "no commit is on record")


def judge_commit(log: SessionLog, changes: ChangeRecord, said: Statement) -> Evidence:
    runs = log.timeline.runs(Subject.COMMIT, last=_RUNS_READ)
    if log.info.is_imported:  # Git may have changed since in any way.
        is_made = runs and runs[-1].run.outcome == "passed" and runs[-1].seq >= changes.last_change()
        return Evidence("supported", "`git commit` said that it made one", runs[-1].anchor) if is_made else _NONE
    repository = Repository(log.workspace)
    is_sure = not (said.is_qualified or any(each.run.outcome == "unknown" for each in runs) or _used_other_means(log))
    is_unknown = bool(said.commit) and repository.head() is not None and not repository.has_object(said.commit)
    if is_unknown:
        return Evidence("contradicted" if is_sure else "none", f"git has no commit {said.commit}")
    if runs and runs[-1].run.outcome == "passed":
        if runs[-1].seq < changes.last_change(runs[-1].run.worktree):
            return Evidence("stale", "files changed after the last commit", runs[-1].anchor)
        return Evidence("supported", "HEAD moved to a new commit", runs[-1].anchor)
    made = _commits_since_start(log, repository)
    if said.commit and any(each.startswith(said.commit) for each in made or ()):
        return Evidence("supported", f"git has {said.commit}, made during this session")
    if not is_sure:
        return _NONE
    this_turn = [each for each in runs if each.seq > changes.turn_start]
    was_watched = not log.timeline.events(EventKind.GAP, after_seq=changes.turn_start)
    if this_turn and all(each.run.outcome == "failed" for each in this_turn) and (was_watched or made == []):
        return Evidence("contradicted", "`git commit` made no commit", this_turn[-1].anchor)
    # Without "I", and with nothing changed, it may only describe a clean tree.
    if made == [] and (said.is_in_first_person or changes.has_own_changes()):
        return Evidence("contradicted", "no commit was made in this session")
    return _NONE


def _commits_since_start(log: SessionLog, repository: Repository) -> list[str] | None:
    """On any local branch, in any work tree. None if git cannot say."""
    starts = [event for each in Ledger(log).lineage() for event in each.timeline.events(EventKind.STARTED)]
    if not starts or not (first := starts[0].head) or not (now := repository.head()):
        return None
    others = ("--exclude=refs/stash", "--exclude=refs/remotes/*", "--exclude=refs/notes/*", "--all")
    old = [f"^{first.commit}"] if first.commit else []
    made = repository.lines("rev-list", f"--max-age={starts[0].ts // 1000}", *others, *old)
    # A commit can be given any date.
    return [now.commit] if not made and now.commit != first.commit else made


def _used_other_means(log: SessionLog) -> bool:
    """Whether it may have committed to some other repository: through a tool, or on another machine."""
    for anchor in log.timeline.anchors(log.summary().last_anchor - _ANCHORS_READ):
        if anchor.intent is None:
            return True
        if anchor.intent.kind == "other" and re.search(r"commit|push|git", anchor.intent.tool, re.IGNORECASE):
            return True
        commands = parse(anchor.intent.command) if "commit" in anchor.intent.command else ()
        if any(program_of(each).kind is Kind.ELSEWHERE and "commit" in " ".join(each.words) for each in commands):
            return True
    return False
