"""The two words for progress. "Verified" promises that checks passed, so a verifier's reading alone has another."""

REVIEWED = "reviewed, no tests run"


def count_progress(rounds: int, reviewed: int) -> str:
    """`reviewed` of these rounds of progress had no checks."""
    verified = f"{rounds - reviewed:,} verified"
    if not reviewed:
        return verified
    return f"{reviewed:,} {REVIEWED}" if rounds == reviewed else f"{verified} and {reviewed:,} {REVIEWED}"
