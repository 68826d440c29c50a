"""File tools: predicting the declared result, and comparing the disk with it."""

import math
import os
import stat
from collections.abc import Mapping

from msgspec.structs import replace

from anchorwatch.anchors.baseline import Baseline
from anchorwatch.anchors.calls import Call
from anchorwatch.anchors.unanswered import settle, settlement_findings
from anchorwatch.anchors.unexplained_changes import UnexplainedChanges
from anchorwatch.model.actions import FileEdit, Inapplicable, Outcome
from anchorwatch.model.file_names import folded
from anchorwatch.model.formatting import only_layout
from anchorwatch.model.records import ABSENT, Change, FileState, Finding, FindingKind, Target
from anchorwatch.model.secrets import holds_private_key, mask
from anchorwatch.model.text import one_line
from anchorwatch.shell.programs.effects import Effect, Verb
from anchorwatch.store.contents import content_hash
from anchorwatch.workspace.fingerprint import read_file
from anchorwatch.workspace.observer import Observer
from anchorwatch.workspace.paths import resolve, stored_path

_CANNOT_READ = "it could not be read beforehand"


def predict(call: Call, baseline: Baseline) -> None:
    """Fill in the call's targets. Several edits of one file apply in turn."""
    root = baseline.observer.root
    contents: dict[str, bytes | None] = {}
    problems: dict[str, str] = {}

    def content_of(path: str) -> bytes | None:
        if path not in contents:
            state, contents[path] = read_file(root, path, math.inf)
            if state.exists and contents[path] is None:
                problems[path] = _CANNOT_READ
        return contents[path]

    # A move's source may be deleted by an earlier edit of the same call.
    sources = {
        edit.source: content_of(resolve(root, edit.source, call.cwd)) for edit in call.action.edits if edit.source
    }
    for edit, path in zip(call.action.edits, call.paths, strict=True):
        verb = Verb.OVERWRITE if edit.source else Verb.EDIT if _needs_old_content(edit) else Verb.COMPOSE
        try:
            contents[path] = edit.predict(sources[edit.source] if edit.source else content_of(path))
        except Inapplicable as error:
            problems.setdefault(path, mask(str(error)))
        source = os.path.join(root, resolve(root, edit.source, call.cwd)) if edit.source else ""
        verb = Verb.DELETE if contents.get(path) is None and path not in problems else verb
        call.declared.effects.append(Effect(verb, os.path.join(root, path), source))
    for path in dict.fromkeys(call.paths):
        content = contents.get(path)
        expect = None if path in problems else "absent" if content is None else content_hash(content)
        call.declared.targets.append(Target(path, baseline.accounted_state(path), expect, problems.get(path, "")))
        if content is not None and expect:
            call.declared.contents[path] = content


def _needs_old_content(edit: FileEdit) -> bool:
    """An edit that quotes the old text shows that the agent knows it. Ask this before the real prediction."""
    try:
        edit.predict(None)
    except Inapplicable:
        return True
    return False


def follow_new_spellings(call: Call, baseline: Baseline) -> None:
    """On a disk that ignores case, writing `plan.md` by renaming may turn `Plan.md` into that. It is then a move."""
    declared = call.declared
    for place, target in enumerate(list(declared.targets)):
        if (path := stored_path(baseline.observer.root, target.path)) != target.path:
            declared.targets[place] = replace(target, expect=ABSENT.hash, problem="")
            declared.targets.append(replace(target, path=path, before=baseline.accounted_state(path)))
            if target.path in declared.contents:
                declared.contents[path] = declared.contents.pop(target.path)


def conclude(
    call: Call, outcome: Outcome, unexplained: UnexplainedChanges, baseline: Baseline, running: list[Call]
) -> list[Change]:
    """Compare the disk with what the call declared. Returns its changes, with `authored` as it stood before."""
    changes = []
    for target in call.declared.targets:
        path = target.path
        was_authored = path in baseline.authored
        # Not a second look: a change after the one just accounted for belongs to the next anchor.
        now = call.declared.results[path] = baseline.accounted_state(path)
        if any(other is not call and other.declares(path) for other in running):
            for other in running:
                other.charged.contested.add(path)
        elif now.hash not in (target.expect, target.before.hash) and unexplained.a_job_may_have_written(path):
            call.charged.contested.add(path)
        is_shared = any(edit.shared for edit, each in zip(call.action.edits, call.paths, strict=True) if each == path)
        has_landed = not now.same_as(target.before) or (
            outcome.status == "ok" and now.exists and now.hash == target.expect
        )
        if has_landed and not is_shared:
            baseline.author(path)
        if not now.same_as(target.before):
            call.observations.changes.append(Change(path, target.before, now, authored=not is_shared))
            changes += [] if is_shared else [Change(path, target.before, now, authored=was_authored)]
    _judge(call, outcome, call.declared.results, baseline.observer)
    return _across_spellings(changes)


def _across_spellings(changes: list[Change]) -> list[Change]:
    """A file that was written under a new spelling is judged as an edit of the one that it was."""
    made = {folded(each.path): each.after for each in changes if not each.before.exists}
    return [
        each if each.after.exists else replace(each, after=made.get(folded(each.path), each.after)) for each in changes
    ]


def _judge(call: Call, outcome: Outcome, now: Mapping[str, FileState], observer: Observer) -> None:
    untouched = all(now[target.path].same_as(target.before) for target in call.declared.targets)
    reason = one_line(mask(outcome.output), 160)
    because = f" ({reason})" if reason else ""
    problem = next((each.problem for each in call.declared.targets if each.problem not in ("", _CANNOT_READ)), "")
    first = call.paths[0] if call.paths else None
    if outcome.status == "ok":
        for target in call.declared.targets:
            if finding := _compare(call, target, now[target.path], observer):
                _find(call, finding)
    elif untouched and (outcome.status == "refused" or call.was_denied or problem or not call.declared.targets):
        call.observations.find(
            Finding(
                FindingKind.REFUSED, f"turned down, disk untouched{because or (problem and f' ({problem})')}", first
            )
        )
    elif outcome.status == "refused":
        for target in call.declared.targets:
            if not now[target.path].same_as(target.before):
                message = f"the call was turned down, yet {target.path} changed"
                _find(call, Finding(FindingKind.COLLATERAL, message, target.path))
    elif outcome.status == "interrupted":
        for finding in settlement_findings(
            settle(call.declared.targets, now), call.declared.targets, "the call got no answer"
        ):
            _find(call, finding)
    else:
        landed = {"landed": "landed anyway", "not-landed": "did not land"}.get(
            settle(call.declared.targets, now), "landed in part"
        )
        message = f"{call.action.tool} failed{because}; the change to {call.summary} {landed}"
        # The agent has seen the error. It needs telling only if the disk changed all the same.
        call.observations.find(Finding(FindingKind.TOOL_ERROR, message, first), tell=not untouched)


def _find(call: Call, finding: Finding) -> None:
    if finding.path in call.charged.contested and finding.kind not in (
        FindingKind.REFORMATTED,
        FindingKind.REFUSED,
        FindingKind.GAP,
    ):
        finding = Finding(FindingKind.AMBIGUOUS, f"{finding.message}; another action was running too", finding.path)
    call.observations.find(finding)


def _compare(call: Call, target: Target, now: FileState, observer: Observer) -> Finding | None:
    path, said = target.path, f"{call.action.tool} reported success, but"
    if now.exists and target.before.mode & stat.S_IXUSR and not now.mode & stat.S_IXUSR and not now.link:
        modes = f"its mode was {target.before.mode:04o} and is {now.mode:04o}"
        return Finding(FindingKind.MISMATCH, f"{said} {path} is no longer executable: {modes}", path)
    if now.hash == target.expect and not now.link:
        return None
    if not now.hash.startswith(("blake3:", "absent")) or target.problem == _CANNOT_READ:
        return Finding(
            FindingKind.GAP, f"{path} could not be compared: it is unreadable, huge or not a plain file", path
        )
    if target.expect is None:
        return Finding(FindingKind.MISMATCH, f"{said} its arguments do not apply to {path}: {target.problem}", path)
    predicted, found = call.declared.contents.get(path), read_file(observer.root, path, math.inf)[1]
    if predicted is not None and found is not None:
        same = (edit.equivalent for edit, each in zip(call.action.edits, call.paths, strict=True) if each == path)
        if any(equivalent and equivalent(predicted, found) for equivalent in same):
            return None
        # An edit that only changes layout, and did not land, is still lost.
        if not now.same_content(target.before) and only_layout(path, predicted, found):
            return Finding(FindingKind.REFORMATTED, f"{path} was written, then reformatted", path)
        if not now.withheld and not holds_private_key(predicted):  # So that the operator can see what was meant.
            observer.copier.keep(predicted, target.expect)
    if not now.exists:
        return Finding(FindingKind.MISMATCH, f"{said} {path} does not exist", path)
    if now.same_content(target.before):
        return Finding(FindingKind.MISMATCH, f"{said} {path} is unchanged: the change did not land", path)
    return Finding(FindingKind.MISMATCH, f"{said} {path} is not what it declared", path)
