import pytest

from anchorwatch.session.importing.finding import find_sessions
from anchorwatch.session.importing.running import import_sessions
from anchorwatch_plugin.hosts.registry import all_own_logs
from support.transcripts import Transcript


@pytest.fixture
def past(workspace):
    return Transcript(workspace).prompt()


@pytest.fixture
def bring_in(store):
    return lambda path=None, **options: import_sessions(store, find_sessions(store, all_own_logs(), path), **options)
