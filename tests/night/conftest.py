import pytest

from support.nights import ScriptedNight


@pytest.fixture
def night(tmp_path, workspace):
    night = ScriptedNight(tmp_path, workspace)
    yield night
    for process in night.processes:
        process.terminate()
        process.wait()
