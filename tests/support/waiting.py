import time

HUNG_AFTER_SECONDS = 240
"""It only ends a test that would otherwise hang. On a busy machine, each start of a host can take a quarter minute."""


def wait_until(condition, what="the condition"):
    """The condition's first true value."""
    give_up = time.monotonic() + HUNG_AFTER_SECONDS
    while not (value := condition()):
        assert time.monotonic() < give_up, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value
