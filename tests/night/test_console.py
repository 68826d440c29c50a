"""A run in the console."""

from support.driving import console
from support.waiting import wait_until


async def test_the_header_shows_what_a_run_does_and_has_spent(night):
    night.script(["spend", 50_000, 1.5], ["bash", "touch busy; sleep 300"])
    night.start("Write a.txt", "--check", "test -e a.txt")
    wait_until((night.workspace / "busy").exists)
    (log,) = night.store.sessions_in(str(night.workspace))
    async with console(night.store, log.id, size=(120, 24)) as operator:
        await operator.sees("Run  Working", "50k tokens, $1.50, context 25%")
