import pytest

from anchorwatch.model.clock import now_ms
from anchorwatch.model.session_info import EpochSettings, SessionInfo


@pytest.fixture
def new_log(store, workspace):
    def make(session="s", *, earlier=(), host="generic", **epoch):
        info = SessionInfo(session, host, str(workspace), now_ms(), earlier=earlier, epoch=EpochSettings(**epoch))
        return store.create(info)

    return make


@pytest.fixture
def log(new_log):
    return new_log()
