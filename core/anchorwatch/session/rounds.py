"""The only way to start a round, whoever asks and from whichever process."""

import threading
from collections.abc import Mapping

from anchorwatch.ledger import Claim, Round, Verifier
from anchorwatch.ledger.verifying.verification import verify
from anchorwatch.model.errors import StoreError
from anchorwatch.store.locks import waiting_within
from anchorwatch.store.sessions import SessionLog


def run_round(
    log: SessionLog,
    claim: Claim,
    *,
    verifier: Verifier | None = None,
    env: Mapping[str, str] | None = None,
    cancel: threading.Event | None = None,
) -> Round:
    """Judge the claim against the disk as it is now. With no `env`, this process's is used and the round says so."""
    try:
        with waiting_within(None):  # Whoever asks for a round has chosen to wait, and its result must not be lost.
            return verify(log, claim, verifier=verifier, env=env, cancel=cancel)
    except OSError as error:
        raise not_recorded("A verification", error) from error


def not_recorded(what: str, error: OSError) -> StoreError:
    return StoreError(f"{what} could not be recorded ({error}). Earlier records are safe; run `anchorwatch doctor`.")
