"""Other plugins' folders, read as they grow. Nothing is ever written in them."""

import os
import time
from pathlib import Path

from msgspec.structs import replace

from anchorwatch.model.errors import BadRequest
from anchorwatch.model.records import Anchor, Finding, FindingKind, Verdict
from anchorwatch.model.secrets import mask
from anchorwatch.model.summary import Summary
from anchorwatch.model.text import one_line
from anchorwatch.store.anchor_tree import AnchorTree
from anchorwatch.store.index import Index, Progress
from anchorwatch.store.timeline import Timeline

UNKNOWN = ("workspace", "target files", "file contents", "panic mode", "epochs", "whether the agent runs")
"""What a dsh-anchor tree does not record."""

_TAMPERED = "prev-target-tampered:"
_WRITING_SECONDS = 2


class _ForeignTree(AnchorTree):
    """Its writer holds no lock that we share, so a folder may be seen before its files."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.listed: list[tuple[int, str]] = []
        self._held_back = False

    def stamp(self) -> str:
        return f"pending:{time.monotonic_ns()}" if self._held_back else super().stamp()

    def folders(self) -> list[tuple[int, str]]:
        found = super().folders()
        self._held_back = bool(found) and self._is_being_written(self.path / found[-1][1])
        self.listed = found[:-1] if self._held_back else found
        return self.listed

    def read(self, number: int, name: str) -> Anchor:
        anchor = super().read(number, name)
        if anchor.intent and anchor.intent.tool:  # A copy of one of our own sessions says everything itself.
            return anchor
        intent, post = anchor.intent, anchor.post
        if intent and post and anchor.verdict is Verdict.OK and intent.expect != post.observed:
            anchor = replace(
                anchor, verdict=Verdict.UNCHECKED, damage="marked OK, yet observed is not what was expected"
            )
        if post and anchor.verdict is Verdict.DIVERGED:
            post = replace(post, findings=_explain(anchor))
        if intent:
            summary = "" if intent.expect == "ok" else "(file unknown)"
            intent = replace(intent, tool=intent.action.rpartition("#")[0], summary=summary)
        unexplained = anchor.verdict is Verdict.DIVERGED and not (post and post.findings)
        note = anchor.note or ("the record does not say why" if unexplained else "")
        return replace(anchor, intent=intent, post=post, note=mask(note))

    @staticmethod
    def _is_being_written(folder: Path) -> bool:
        try:
            return not (folder / "pre.json").exists() and 0 <= time.time() - folder.stat().st_mtime < _WRITING_SECONDS
        except OSError:
            return False


def _explain(anchor: Anchor) -> tuple[Finding, ...]:
    """Only what the record itself shows."""
    findings = []
    if anchor.note.startswith(_TAMPERED):
        path = anchor.note.removeprefix(_TAMPERED).strip()
        findings.append(Finding(FindingKind.DRIFT, f"{path} changed after it was written", path))
    if anchor.intent and anchor.post and anchor.intent.expect != anchor.post.observed:
        expected, found = (one_line(mask(each), 17) for each in (anchor.intent.expect, anchor.post.observed))
        kind = FindingKind.TOOL_ERROR if anchor.intent.expect == "ok" else FindingKind.MISMATCH
        findings.append(Finding(kind, f"expected {expected}, found {found}"))
    return tuple(findings)


class ForeignFolder:
    """Reads like a `SessionLog`: call `summary`, then ask `timeline`. A run alone has an empty timeline."""

    def __init__(self, folder: Path, tree: Path | None, run: Path | None) -> None:
        self.dir, self.id = folder, folder.name
        self.has_anchors = tree is not None
        self.run = run
        """The folder to give to `ledger.read_run`, if there is a ledger."""
        self.format = "dsh-anchor" if self.has_anchors else "dsh-longhorizon"
        self._tree = _ForeignTree(tree or folder / "anchors")
        self._index = Index(None, self._tree, (folder / "events.jsonl", folder / "operator.jsonl"))
        self.timeline = Timeline(self._index)
        self._checked: list[tuple[int, str]] | None = None
        self._earlier_revisions = 0

    def summary(self, progress: Progress | None = None) -> Summary:
        """The folder as it stands now. `info` is None, and `UNKNOWN` lists what else it cannot tell."""
        summary = self.timeline.summary(progress)
        if self._tree.listed is not self._checked:
            # The index only appends, but a tree that is being copied fills in any order, and one can be cleared.
            if summary.anchors != len({number for number, _ in self._tree.listed if number}):
                self._index.discard()
                self._earlier_revisions += summary.revision
                summary = self.timeline.summary(progress)
            self._checked = self._tree.listed
        summary.revision += self._earlier_revisions
        return summary

    def warnings(self) -> list[str]:
        """The anchor folders that the timeline cannot show, as of the last `summary`."""
        listed = self._tree.listed
        return [
            f"{one_line(name)} is not shown: anchors are numbered from 1, each number once"
            for (before, _), (number, name) in zip([(0, ""), *listed], listed, strict=False)
            if number == before
        ]

    def close(self) -> None:
        self._index.close()


def is_folder(name: str) -> bool:
    """Whether a command's argument names something on disk that `open_folder` may read."""
    path = os.path.expanduser(name)
    return os.path.isdir(path) or (os.path.basename(path) == "ledger.jsonl" and os.path.isfile(path))


def open_folder(path: str | os.PathLike[str]) -> ForeignFolder:
    """A dsh-anchor tree, a dsh-longhorizon run, or a folder that holds just one of either."""
    folder = Path(os.path.abspath(os.path.expanduser(path)))
    if folder.name == "ledger.jsonl" and folder.is_file():
        folder = folder.parent
    if not folder.is_dir():
        raise BadRequest(f"{folder} is not a folder.")
    tree = next((each for each in (folder, folder / "anchors") if _holds_anchors(each)), None)
    run = folder if (folder / "ledger.jsonl").is_file() else None
    if tree or run:
        return ForeignFolder(folder, tree, run)
    if not os.listdir(folder):  # A tree whose first anchor is still to come.
        return ForeignFolder(folder, folder, None)
    patterns = ("*/ledger.jsonl", "runs/*/ledger.jsonl", "longhorizon/runs/*/ledger.jsonl")
    runs = sorted(ledger.parent for pattern in patterns for ledger in folder.glob(pattern))
    if len(runs) == 1:
        return open_folder(runs[0])
    if runs:
        names = one_line(", ".join(str(each.relative_to(folder)) for each in runs), 400)
        raise BadRequest(f"{folder} holds {len(runs)} runs. Name one of them: {names}")
    raise BadRequest(
        f"{folder} is neither a dsh-anchor tree (folders such as 00001-write#1) "
        "nor a dsh-longhorizon run (a ledger.jsonl)."
    )


def _holds_anchors(folder: Path) -> bool:
    # The name alone is not enough: 2024-notes looks like an anchor's folder too.
    return any("#" in name or (folder / name / "intent.json").exists() for _, name in AnchorTree(folder).folders())
