import pytest

from support.dsh_rig import Rig


@pytest.fixture
def rig(tmp_path, workspace):
    with Rig(tmp_path, workspace) as running:
        yield running
