import pytest

from support.mornings import night  # noqa: F401


@pytest.fixture(autouse=True)
def straight_to_loopback(monkeypatch):
    """A proxy of the developer's must not be handed the tests' requests."""
    monkeypatch.setenv("no_proxy", "*")
