import pytest

from anchorwatch.supervisor import Supervisor
from support.acting import Agent


@pytest.fixture
def start(store, workspace):
    """Starts a supervised session on the workspace as it stands."""
    agents = []
    with Supervisor(store) as supervisor:

        def begin(name="night", folder=workspace, files=None):
            for path, text in (files or {}).items():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_text(text)
            agents.append(Agent(supervisor, folder, name))
            return agents[-1].prompt()

        yield begin
        for agent in agents:
            agent.dispose()
