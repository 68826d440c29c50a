import time


def wait_until(condition, what="the condition", timeout=60):
    """The condition's first true value. The timeout only ends a test that would otherwise hang."""
    give_up = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < give_up, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value
