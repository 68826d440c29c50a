"""A [keys] table that the first release accepted is still accepted."""

import pytest

from anchorwatch_app.console.keys import read_keymap


@pytest.mark.parametrize("key", "5CKMPSbhsu")
def test_a_newer_action_gives_its_key_up(store, configure, key):
    configure(f'[keys]\nrestore = "{key}"\n')
    keymap = read_keymap(store).keys
    assert keymap["restore"] == key and f"alt+{key}" in keymap.values()
