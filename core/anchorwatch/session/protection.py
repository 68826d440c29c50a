"""Whether a call should be held, and the reason that its agent is given."""

import time
from typing import NamedTuple

from anchorwatch.anchors.calls import Call
from anchorwatch.anchors.protection.irreversible import irreversible_harm, matches, words_of
from anchorwatch.anchors.recorder import Recorder
from anchorwatch.model.actions import ActionKind
from anchorwatch.model.records import Finding, FindingKind, Owner
from anchorwatch.model.secrets import mask
from anchorwatch.model.settings.protect import ProtectSettings
from anchorwatch.model.text import one_line, plural
from anchorwatch.shell.parsing import Command
from anchorwatch.shell.programs.table import Kind
from anchorwatch.workspace.git_trouble import trouble_since
from anchorwatch.workspace.refs import BRANCHES, DETACHED, STAGED, STASH, TAGS

_MOST_LISTED = 10
_ASK = "Leave that to the operator: say what you want done, and why."
_FOR_GIT = (
    "Keep the changes first with `git stash -u`, and leave that entry alone; or name only the files that you changed."
)
_FOR_FILES = (
    "Touch only files that you made. To replace one of the others, read it first and edit it, or move it aside."
)
_FOR_HISTORY = "Leave the branch or stash entry as it is, or keep its commits on a new branch first."
_FOR_GUTTING = "Write the whole content, or edit only the lines that change. Send output to a new file, then move it."


class Objection(NamedTuple):
    harms: tuple[str, ...] = ()
    """What the call would do, a line each. Empty if it may run."""
    advice: str = ""
    is_forbidden: bool = False
    """It is on the deny list, so nobody is asked."""
    gap: str = ""
    """Why the call could not be judged whole."""

    def reason(self, ending: str = "") -> str:
        lines = ["anchorwatch did not run this call. It would:", *(f"- {harm}" for harm in self.harms)]
        return "\n".join(filter(None, (*lines, ending, self.advice)))


def examine(call: Call, recorder: Recorder, settings: ProtectSettings) -> Objection:
    texts = [words_of(each) for each in call.commands] or [f"{call.action.tool} {path}" for path in call.paths]
    texts = texts or [call.action.tool]
    if forbidden := next((text for text in texts if matches(text, settings.deny)), None):
        return Objection((f"run `{_shown(forbidden)}`, which the operator has forbidden",), _ASK, is_forbidden=True)
    if call.action.kind not in (ActionKind.COMMAND, ActionKind.FILES):
        return Objection()
    if all(matches(text, settings.allow) for text in texts):
        return Objection()

    def is_allowed(command: Command) -> bool:
        return matches(words_of(command), settings.allow)

    for command in call.commands:
        if not is_allowed(command) and (harm := irreversible_harm(command)):
            return Objection((f"{harm}, which no restore can undo",), _ASK)
    began = time.time_ns()
    foreseen = recorder.foresee(call, is_allowed)
    folders = {recorder.log.workspace, *(call.deed.runs_in(Kind.GIT) if call.deed else ())}
    # Its files are findings of their own, unless they are only the output of the session's programs.
    findings = [each for each in foreseen.findings if each.kind is not FindingKind.MASS_DELETE] or foreseen.findings
    harms = [_shown(_harm(finding)) for finding in findings[:_MOST_LISTED]]
    if rest := findings[_MOST_LISTED:]:
        lines = sum(each.loss.lines for each in rest if each.loss)
        harms.append(f"lose work in {plural(len(rest), 'more file')}" + f", {plural(lines, 'line')}" * bool(lines))
    advice = dict.fromkeys(_advice(finding, call) for finding in findings)
    return Objection(tuple(harms), " ".join(advice), gap=foreseen.gap or trouble_since(began, folders))


def _harm(finding: Finding) -> str:
    loss, path = finding.loss, finding.path
    if loss is None:
        return f"delete many files that it does not name and that git cannot bring back, such as {path}"
    if loss.ref and loss.ref.name == STASH:
        return f"remove the stash entry {loss.ref.commit[:8]} ({loss.ref.message}): {loss}"
    if loss.ref and loss.ref.name.startswith(STAGED):
        return f"drop what is staged of {loss.ref.name.removeprefix(STAGED)}, which differs from the file: {loss}"
    if loss.ref and loss.ref.name.startswith(TAGS):
        return f"remove the tag {loss.ref.name.removeprefix(TAGS)}"
    if loss.ref and loss.ref.name == DETACHED:
        return f"leave commits behind on a detached HEAD: {loss}"
    if loss.ref:
        return f"drop unpushed commits of the branch {loss.ref.name.removeprefix(BRANCHES)}: {loss}"
    if not loss.files:
        return f"remove {path}, and with it the operator's commits, branches and stash"
    if finding.kind is FindingKind.GUTTED:
        return f"gut {path}: {loss} would give way to a placeholder, or to nothing"
    return f"lose {loss} in {path}, which no commit or stash holds"


def _advice(finding: Finding, call: Call) -> str:
    if finding.kind is FindingKind.GUTTED:
        return _FOR_GUTTING
    if finding.loss and not finding.loss.files:
        return _FOR_HISTORY if finding.loss.ref else _ASK
    if call.deed and Kind.GIT in call.deed.kinds:
        return _FOR_GIT
    return "If you mean to delete these, name them." if finding.loss and finding.loss.whose is Owner.OWN else _FOR_FILES


def _shown(text: str) -> str:
    return one_line(mask(text[:2000]), 300)
