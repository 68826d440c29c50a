import pytest

from anchorwatch.supervisor import Supervisor
from support.acting import Agent
from support.mornings import night  # noqa: F401


@pytest.fixture(autouse=True)
def straight_to_loopback(monkeypatch):
    """A proxy of the developer's must not be handed the tests' requests."""
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def agent(store, tmp_path):
    """Starts a scripted agent under the real supervisor, in a workspace of the session's name."""
    agents = []
    with Supervisor(store) as supervisor:

        def start(name="one"):
            agents.append(Agent(supervisor, tmp_path.resolve() / "projects" / name, name))
            return agents[-1]

        yield start
    for each in agents:
        each.dispose()
