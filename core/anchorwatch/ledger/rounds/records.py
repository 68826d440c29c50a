"""Claims, rounds and their projection, and the one rule that says what is progress."""

from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from anchorwatch.model.evidence import Counts, Run
from anchorwatch.model.progress import REVIEWED
from anchorwatch.model.records import Natural, Process, Record

STATUSES = ("complete", "incomplete", "blocked")
INTEGRITIES = ("clean", "suspect", "violation")
CONTRACTS = ("aligned", "unknown", "needs_revision", "invalid")
MAX_CLAIM = 20_000
WORKSPACE_BUSY = "workspace-busy"
NOTHING = "(nothing)"
"""A flag's `old` or `new`, where that side has nothing to show."""

Source = Literal["agent", "operator", "turn-end", "run"]


@dataclass(frozen=True)
class Claim:
    claim: str
    acceptance: str = ""
    evidence_hint: str = ""
    note: str = ""
    item: str | int | None = None
    """A plan item's id, or its exact text."""
    source: Source = "agent"


class OriginalRun(Record, frozen=True):
    """How a check ended on the new code, with the tests and settings that the task began with."""

    outcome: str
    """`passed`, `failed`, or `unknown` with a `problem`."""
    counts: Counts | None = None
    failed_tests: tuple[str, ...] = ()
    problem: str = ""

    def __str__(self) -> str:
        if self.outcome == "unknown":
            return f"not known, since {self.problem}"
        return f"{self.outcome} ({self.counts})" if self.counts else self.outcome


class CheckResult(Record, frozen=True):
    command: str
    outcome: str
    """`passed`, `failed`, `timed-out`, `cancelled` or `not-started`. Its tests can fail it, whatever it exits with."""
    exit_code: int | None = None
    output: str = ""
    """Its end, masked."""
    counts: Counts | None = None
    counts_at_start: Counts | None = None
    """From the task's first run of the same tests."""
    runs: tuple[Run, ...] = ()
    original: OriginalRun | None = None
    """Only if it passed, and the tests or its settings have changed."""

    @property
    def summary(self) -> str:
        words = {"failed": self._failure, "not-started": "could not start", "cancelled": "was cancelled"}
        return f"`{self.command}` {words.get(self.outcome, self.outcome.replace('-', ' '))}"

    @property
    def tally(self) -> str:
        """Its counts, beside those at the task's start."""
        original = f"; with the task's original tests: {self.original}" if self.original else ""
        if self.counts is None:
            return (
                f"no test counts in its output, so the exit code decided{original}"
                if self.exit_code is not None
                else ""
            )
        at_start = f" (at the task's start: {self.counts_at_start})" if self.counts_at_start else ""
        return f"{self.counts}{at_start}{original}"

    @property
    def described(self) -> str:
        return ": ".join(filter(None, (self.summary, self.tally)))

    @property
    def _failure(self) -> str:
        if self.counts and self.counts.ran_nothing:
            return "failed: no test ran"
        if self.exit_code == 0:
            return "reported failing tests, though its exit code was 0"
        return f"failed with exit code {self.exit_code}"


class FlaggedTest(Record, frozen=True):
    path: str
    kind: str
    """`deleted`, `uncollected`, `skipped`, `bypassed`, `assertions`, `cases`, `expected`, `replaced`, `total`,
    `check-edited`, `loosened`, `silenced`, `test-aware`, `originals` or `not-compared`."""
    detail: str
    accepted: bool = False
    old: str = ""
    new: str = ""
    """With `old`: an expectation, a setting or a line as it was when the task began, and as it is."""

    @property
    def is_about_a_run(self) -> bool:
        """Then its `path` is the check, and it is only looked for when that check passes."""
        return self.kind in ("total", "originals")

    @property
    def key(self) -> str:
        """What the operator accepts. Weakening the file further gives another key."""
        return f"{self.path}: {self.detail}" + (f": {self.old} → {self.new}" if self.old else "")


class Round(Record, frozen=True, omit_defaults=False):
    """One verification. The fields down to `workspace_mutated` are dsh-longhorizon's."""

    round: Natural
    claim: str = ""
    note: str = ""
    acceptance: str = ""
    verdict: str = "incomplete"
    integrity: str = "suspect"
    contract: str = "unknown"
    downgraded: bool = False
    downgrade_reasons: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    task_state: str = ""
    changed_paths: tuple[str, ...] = ()
    evidence_gaps: tuple[str, ...] = ()
    verifier_provider: str = ""
    verifier_error: str = ""
    workspace_mutated: bool = False

    ts: Natural = 0
    started: Natural = 0
    session: str = ""
    source: str = "agent"
    evidence_hint: str = ""
    item: str | None = None
    item_text: str = ""
    first_anchor: Natural = 0
    last_anchor: Natural = 0
    """The session's anchors since its previous verified round. There are none if `first_anchor` is the greater."""
    checks: tuple[CheckResult, ...] = ()
    flagged_tests: tuple[FlaggedTest, ...] = ()
    suppressions: str = ""
    """In words, the single-line ones that were added since the task began. They decide nothing."""
    held: bool = False
    """Suspect for no other reason than tests that the operator has not accepted."""
    interrupted: bool = False
    excused_paths: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    """What the operator should know, though it decided nothing."""
    rests_on: dict[str, str] = {}
    """The hash of each file that the claim depends on, as the round began."""

    @property
    def progress(self) -> bool:
        return _control_lines(admit(self)) == ("complete", "clean", "aligned")

    @property
    def is_only_reviewed(self) -> bool:
        """Progress on a verifier's word alone. Another plugin's round names no session, and records no checks."""
        return bool(self.session) and not self.checks and self.progress

    @property
    def outcome(self) -> str:
        return REVIEWED if self.is_only_reviewed else "verified" if self.progress else "rejected"

    @property
    def counts(self) -> Counts | None:
        """Those of its first check that has any."""
        return next((check.counts for check in self.checks if check.counts), None)

    @property
    def control_lines(self) -> str:
        return " / ".join(_control_lines(self))

    @property
    def reasons(self) -> tuple[str, ...]:
        """Why this is not progress."""
        if self.progress:
            return ()
        return self.downgrade_reasons or (f"the verifier reported {self.control_lines}",)


def _control_lines(entry: Round) -> tuple[str, str, str]:
    return entry.verdict, entry.integrity, entry.contract


def admit(entry: Round) -> Round:
    """The round as the ledger accepts it. Every round passes through here, when written and again when read."""
    verdict = entry.verdict if entry.verdict in STATUSES else "incomplete"
    integrity = entry.integrity if entry.integrity in INTEGRITIES else "suspect"
    contract = entry.contract if entry.contract in CONTRACTS else "unknown"
    misspelt = [
        f"the record says {stored[:40]!r}, which is none of {', '.join(allowed)}"
        for stored, allowed in zip(_control_lines(entry), (STATUSES, INTEGRITIES, CONTRACTS), strict=True)
        if stored not in allowed
    ]
    reasons = []
    if entry.workspace_mutated and (verdict, integrity) != ("blocked", "violation"):
        verdict, integrity = "blocked", "violation"
        reasons.append("the workspace changed during the verifier's read-only audit, so its findings are void")
    unpassed = [check for check in entry.checks if check.outcome != "passed"]
    if verdict == "complete":
        if entry.verifier_error or entry.interrupted or entry.changed_paths:
            verdict = "blocked"
            reasons.append(entry.verifier_error or "the audit did not run undisturbed to its end")
        reasons += [f"the check {check.summary}" for check in unpassed]
        if integrity == "violation":
            reasons.append("complete cannot stand beside an integrity violation")
        if contract != "aligned":
            reasons.append(f"complete cannot stand beside a contract audit of {contract}")
        if reasons and verdict == "complete":
            verdict = "incomplete"
    if (verdict, integrity, contract) == _control_lines(entry):
        return entry
    return replace(
        entry,
        verdict=verdict,
        integrity=integrity,
        contract=contract,
        downgraded=entry.downgraded or (entry.verdict == "complete" and verdict != "complete"),
        downgrade_reasons=tuple(dict.fromkeys((*entry.downgrade_reasons, *misspelt, *reasons))),
    )


class Started(Record, frozen=True, omit_defaults=False):
    """The `verify_started` line."""

    round: Natural
    claim: str = ""
    ts: Natural = 0
    session: str = ""
    source: str = "agent"
    acceptance: str = ""
    item: str | None = None

    def as_interrupted(self) -> Round:
        return Round(
            self.round,
            self.claim,
            acceptance=self.acceptance,
            verdict="blocked",
            downgrade_reasons=("the verification was interrupted before it reached a verdict",),
            ts=self.ts,
            started=self.ts,
            session=self.session,
            source=self.source,
            item=self.item,
            interrupted=True,
        )


class Running(Record, frozen=True):
    """A verification under way."""

    round: Natural
    claim: str
    stage: str
    started: Natural
    process: Process | None = None


class PendingClaim(Record, frozen=True, omit_defaults=False):
    claim: str
    reasons: tuple[str, ...]
    round: int = 0


class LedgerState(Record, frozen=True, omit_defaults=False):
    """state.json"""

    schema_version: int = 1
    run_id: str = ""
    updated_at: str = ""
    rounds: int = 0
    verified_rounds: list[int] = []
    rejected_rounds: list[int] = []
    task_state: str = ""
    open_items: list[str] = []
    pending_claims: list[PendingClaim] = []
    evidence: list[str] = []
    warnings: list[str] = []
    stale_rounds: list[int] = []
