import pytest

from anchorwatch.supervisor import Supervisor
from support.acting import Agent


@pytest.fixture
def start(store, workspace):
    """Starts a supervised session, in the workspace or in a project of its own name."""
    agents = []
    with Supervisor(store) as supervisor:

        def begin(name="night", *, apart=False, **options):
            agents.append(Agent(supervisor, workspace.with_name(name) if apart else workspace, name, **options))
            return agents[-1].prompt()

        yield begin
        for agent in agents:
            agent.dispose()


@pytest.fixture
def agent(start):
    return start()
