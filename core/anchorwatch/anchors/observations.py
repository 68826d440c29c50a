"""What is gathered for one anchor, and what the agent is told about it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from anchorwatch.model.records import Change, Finding, FindingKind, Verdict, total_loss
from anchorwatch.model.text import plural

_MOST_OF_A_KIND = 25


@dataclass
class Observations:
    findings: list[Finding] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    told: list[str] = field(default_factory=list)

    def find(self, finding: Finding, tell: bool | None = None) -> None:
        """Unless `tell` says otherwise, the agent is told of a divergence and of nothing else."""
        self.findings.append(finding)
        if finding.kind.verdict is Verdict.DIVERGED if tell is None else tell:
            self.told.append(finding.message)

    def gap(self, message: str, path: str | None = None) -> None:
        if (finding := Finding(FindingKind.GAP, message, path)) not in self.findings:
            self.findings.append(finding)

    def absorb(self, other: "Observations") -> None:
        self.findings += other.findings
        self.changes += other.changes
        self.told += other.told

    def listed_findings(self) -> tuple[Finding, ...]:
        """The findings to record: the first few of each kind, and one that counts the rest."""
        by_kind: dict[FindingKind, list[Finding]] = {}
        for finding in self.findings:
            by_kind.setdefault(finding.kind, []).append(finding)
        listed: list[Finding] = []
        for kind, findings in by_kind.items():
            in_git = [each for each in findings if each.loss and each.loss.ref]  # No other record has these.
            of_files = [each for each in findings if not (each.loss and each.loss.ref)]
            listed += [*in_git, *of_files[:_MOST_OF_A_KIND]]
            if rest := of_files[_MOST_OF_A_KIND:]:
                loss = total_loss([each.loss for each in rest if each.loss])
                listed.append(Finding(kind, f"the same for {plural(len(rest), 'more file')}", loss=loss))
        return tuple(listed)

    def unlisted_losses(self) -> tuple[str, ...]:
        """The files with lost work that only the finding which counts the rest stands for."""
        listed = set(_lost_paths(self.listed_findings()))
        return tuple(path for path in _lost_paths(self.findings) if path not in listed)


def _lost_paths(findings: Iterable[Finding]) -> list[str]:
    return [each.path for each in findings if each.path and each.loss and each.kind.verdict is Verdict.DIVERGED]


def what_happened(change: Change) -> str:
    if not change.after.exists:
        return "was deleted"
    if not change.before.exists:
        return "was created"
    return "changed mode" if change.before.same_content(change.after) else "was changed"
