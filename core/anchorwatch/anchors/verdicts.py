"""From findings to a verdict, and from verdicts to panic mode."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from anchorwatch.model.records import Finding, Verdict
from anchorwatch.store.contents import content_hash

OKS_TO_END_PANIC = 3


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    verdicts = {finding.kind.verdict for finding in findings}
    return next((each for each in (Verdict.DIVERGED, Verdict.UNCHECKED) if each in verdicts), Verdict.OK)


def observed_result(hashes: Sequence[str]) -> str:
    """One value for `expect` or `observed`: the file's hash, a hash over several, or "ok" for none."""
    if len(hashes) > 1:
        return content_hash("\n".join(hashes).encode())
    return hashes[0] if hashes else "ok"


class Mode(NamedTuple):
    panic: bool = False
    calm: int = 0

    def after(self, verdict: Verdict) -> "Mode":
        if verdict is Verdict.DIVERGED:
            return Mode(True, 0)
        if not self.panic or verdict is Verdict.UNCHECKED:  # No evidence either way: it neither counts nor resets.
            return self
        return Mode() if self.calm + 1 >= OKS_TO_END_PANIC else Mode(True, self.calm + 1)
