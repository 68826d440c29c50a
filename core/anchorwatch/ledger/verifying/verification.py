"""One round from claim to ledger line: checks, fingerprint, verifier, fingerprint."""

import contextlib
import dataclasses
import os
import threading
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from anchorwatch.ledger.guard.allowed_changes import scratch_patterns
from anchorwatch.ledger.guard.citations import Citations
from anchorwatch.ledger.guard.inspection import Guard
from anchorwatch.ledger.ledger import Ledger, hash_on_disk
from anchorwatch.ledger.planning.check_settings import require_sound_settings
from anchorwatch.ledger.planning.plan import PlanItem
from anchorwatch.ledger.rounds.records import MAX_CLAIM, WORKSPACE_BUSY, Claim, FlaggedTest, Round
from anchorwatch.ledger.verifying import judging
from anchorwatch.ledger.verifying.checks import run_check
from anchorwatch.ledger.verifying.original_tests import flag_original, run_originals
from anchorwatch.ledger.verifying.prompt import compose_prompt
from anchorwatch.ledger.verifying.report import parse_report, why_unusable
from anchorwatch.ledger.verifying.task import Task
from anchorwatch.ledger.verifying.test_counts import count_flags, first_counts
from anchorwatch.ledger.verifying.verifiers import Audit, CommandVerifier, Verifier, VerifierFailed
from anchorwatch.ledger.weakening.flags import bears_on_checks, flag_weakened, source_texts
from anchorwatch.ledger.weakening.originals import Originals, find_originals
from anchorwatch.ledger.weakening.silencing import describe_suppressions
from anchorwatch.model.errors import BadRequest, NoVerifier
from anchorwatch.model.launch import working_folder
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line
from anchorwatch.store.sessions import SessionLog
from anchorwatch.store.spending import record_usage
from anchorwatch.workspace.paths import is_too_broad, record_path

_CANCELLED = "the verification was cancelled"


def verify(
    log: SessionLog,
    claim: Claim,
    *,
    verifier: Verifier | None = None,
    env: Mapping[str, str] | None = None,
    cancel: threading.Event | None = None,
) -> Round:
    """`[verifier] command` beats `verifier`. With no `env`, this process's is used and the round says so.

    Raises BadRequest, having recorded nothing, for a claim that cannot be judged at all.
    """
    require_sound_settings(log.store, log.workspace)
    ledger, settings = Ledger(log), log.settings().verifier
    item = ledger.plan.find(claim.item) if claim.item is not None and claim.item != "" else None
    verifier = CommandVerifier(settings.command) if settings.command else verifier
    claim = _cleaned(claim, item, has_verifier=verifier is not None)
    scratch_patterns(settings.scratch)
    if verifier is None and not (item and ledger.plan.checks_for(item)):
        raise NoVerifier(
            "There is no fresh-context verifier, so nothing was verified or recorded. The operator can set one in "
            f'{log.store.config.path}: under [verifier], command = ["my-agent", "--print"]. '
            "A plan item with a check of its own needs none."
        )
    if is_too_broad(log.workspace) or not os.path.isdir(log.workspace):
        raise BadRequest(f"{log.workspace} is gone, or is a home or root folder, so no claim about it can be verified.")
    ledger.close_interrupted()
    cancel = cancel or threading.Event()
    entry = _Verification(ledger, claim, item, verifier, env, cancel).run()
    if WORKSPACE_BUSY in entry.downgrade_reasons and not cancel.is_set():
        entry = _Verification(ledger, claim, item, verifier, env, cancel).run()
    return entry


def _cleaned(claim: Claim, item: PlanItem | None, has_verifier: bool) -> Claim:
    texts = {name: getattr(claim, name) for name in ("claim", "acceptance", "evidence_hint", "note")}
    for name, text in texts.items():
        if not isinstance(text, str) or len(text) > MAX_CLAIM:
            raise BadRequest(f"`{name}` must be text of at most {MAX_CLAIM:,} characters. Nothing was verified.")
    if not claim.claim.strip():
        raise BadRequest("The claim is empty, so nothing was verified. Say in a sentence what is done.")
    masked = {name: mask(text.strip()) for name, text in texts.items()}
    claim = Claim(**masked, item=item.id if item else None, source=claim.source)
    if item and not has_verifier and claim.claim != item.text:
        # A check vouches for the operator's item, not for whatever else the agent said about it.
        return dataclasses.replace(claim, claim=item.text, note=f"Claimed as: {claim.claim}\n{claim.note}".strip())
    return claim


class _Verification:
    def __init__(
        self,
        ledger: Ledger,
        claim: Claim,
        item: PlanItem | None,
        verifier: Verifier | None,
        env: Mapping[str, str] | None,
        cancel: threading.Event,
    ) -> None:
        self._ledger, self._verifier, self._cancel = ledger, verifier, cancel
        self._workspace, self._settings = working_folder(ledger.log.info), ledger.log.settings()
        self._env = dict(os.environ if env is None else env)
        commands = (*self._settings.verifier.checks, *(ledger.plan.checks_for(item) if item else ()))
        self._checks = [command for command in dict.fromkeys(commands) if command.strip()]
        self._task = Task(ledger)
        self._report = ""
        first_anchor = ledger.projection().verified_anchor.get(ledger.log.id, 0) + 1
        self._running = ledger.begin(claim)
        self._entry = Round(
            round=self._running.round,
            claim=claim.claim,
            note=claim.note,
            acceptance=claim.acceptance,
            verifier_provider=verifier.provider if verifier else "checks",
            started=self._running.started,
            session=ledger.log.id,
            source=claim.source,
            evidence_hint=claim.evidence_hint,
            item=item.id if item else None,
            item_text=item.text if item else "",
            first_anchor=first_anchor,
            last_anchor=self._task.last_anchor,
            remarks=("run in the invoking terminal's environment, not the session's",) if env is None else (),
        )

    def run(self) -> Round:
        try:
            self._judge()
        except BaseException as error:
            cause = one_line(mask(str(error))) or type(error).__name__
            failed = judging.with_failure(self._entry, f"the verification was interrupted ({cause})")
            with contextlib.suppress(Exception):  # With no line at all, it still reads as interrupted.
                self._ledger.finish(replace(failed, interrupted=True, rests_on={}))
            raise
        return self._ledger.finish(judging.with_checks(self._entry, self._settings.verifier.strict_tests), self._report)

    def _judge(self) -> None:
        files = self._task.versions(lambda path: bears_on_checks(path, self._checks))
        self._flag(flag_weakened(files, self._checks))
        suppressions = describe_suppressions(source_texts(files))
        self._entry = replace(self._entry, rests_on=self._task.newly_authored(), suppressions=suppressions)
        self._run_checks()
        self._run_originals(find_originals(files, self._checks))
        if self._cancel.is_set():
            self._entry = replace(judging.with_failure(self._entry, _CANCELLED), interrupted=True)
        elif any(check.outcome == "not-started" for check in self._entry.checks):
            self._entry = replace(self._entry, verdict="blocked", integrity="clean")
        elif self._verifier:
            self._audit(self._verifier)
        else:
            passed = tuple(f"the check {check.described}" for check in self._entry.checks if check.outcome == "passed")
            self._entry = replace(
                self._entry, verdict="complete", integrity="clean", contract="aligned", evidence=passed
            )

    def _run_checks(self) -> None:
        for command in self._checks:
            if not self._cancel.is_set():
                self._stage(f"check: {one_line(mask(command), 80)}")
                result = run_check(command, self._workspace, self._env, self._settings.verifier.timeout, self._cancel)
                if result.counts:
                    result = replace(result, counts_at_start=first_counts(self._ledger, result.command))
                self._entry = replace(self._entry, checks=(*self._entry.checks, result))
        self._flag(count_flags(self._entry.checks, self._entry.flagged_tests))

    def _run_originals(self, originals: Originals) -> None:
        checks = self._entry.checks
        have_passed = bool(checks) and all(check.outcome == "passed" for check in checks)
        if not (have_passed and originals.present) or self._cancel.is_set():
            return
        self._stage("checks with the original tests")
        timeout, store = self._settings.verifier.timeout, self._ledger.log.store.home
        found = run_originals(self._checks, originals, self._workspace, self._env, timeout, self._cancel, [store])
        checks = tuple(replace(check, original=original) for check, original in zip(checks, found, strict=True))
        self._entry = replace(self._entry, checks=checks)
        self._flag(filter(None, map(flag_original, checks)))

    def _flag(self, flags: Iterable[FlaggedTest]) -> None:
        self._entry = replace(self._entry, flagged_tests=(*self._entry.flagged_tests, *self._task.as_raised(flags)))

    def _audit(self, verifier: Verifier) -> None:
        prompt = compose_prompt(self._entry, self._task, self._workspace)
        self._stage("fingerprint before")
        with Guard(self._ledger.log, self._settings, self._task.authored) as guard:
            self._stage("verifier")
            try:
                text = self._ask(verifier, prompt)
            except VerifierFailed as error:
                failed = judging.with_failure(self._entry, one_line(mask(str(error)), 1000))
                text, self._entry = "", replace(failed, interrupted=self._cancel.is_set())
            else:
                self._report = mask(text)
                self._entry = judging.with_report(self._entry, parse_report(self._report))
            self._stage("fingerprint after")
            citations = Citations(parse_report(text).evidence_text, self._workspace)
            root = self._ledger.log.workspace
            paths = (record_path(root, os.path.join(self._workspace, path)) for path in citations.files())
            cited = {path: hash_on_disk(root, path) for path in paths}
            found = guard.inspect(citations)
        self._entry = replace(self._entry, rests_on=cited | self._entry.rests_on)
        self._entry = judging.with_guard(self._entry, found, self._settings.verifier.scratch)

    def _ask(self, verifier: Verifier, prompt: str) -> str:
        text = verifier.run(
            prompt,
            workspace=self._workspace,
            env=self._env | {"ANCHORWATCH_OFF": "1"},  # The verifier's own calls are not the agent's anchors.
            timeout=self._settings.verifier.timeout,
            cancel=self._cancel,
        )
        if isinstance(text, Audit):
            for usage in text.usage:
                record_usage(self._ledger.log, replace(usage, by_verifier=True))
            text = text.report
        if problem := _CANCELLED if self._cancel.is_set() else why_unusable(text):
            raise VerifierFailed(problem)
        return text

    def _stage(self, stage: str) -> None:
        self._running = self._ledger.enter(self._running, stage)
