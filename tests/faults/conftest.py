import pytest


@pytest.fixture(autouse=True)
def patient(configure):
    """A loaded test machine must not turn into a missed deadline."""
    configure("deadline = 60\n")
