import json

import pytest

from support.audits import Audited


@pytest.fixture
def session(store, workspace):
    return Audited(store, workspace)


@pytest.fixture
def verifier_settings(configure):
    def write(**settings):
        configure("[verifier]\n" + "".join(f"{name} = {json.dumps(value)}\n" for name, value in settings.items()))

    return write
