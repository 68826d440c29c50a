import random
import string

import pytest
import zstandard

from anchorwatch import Action
from anchorwatch.model.secrets import mask
from support.worker import told

TOKEN = "ghp_" + "a1B2" * 9
KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\n" + "b3BlbnNzaC1r" * 5 + "\n-----END OPENSSH PRIVATE KEY-----\n"


@pytest.mark.parametrize(
    "text",
    [
        "export API_KEY={}",
        "curl -H 'Authorization: Bearer {}' localhost",
        "psql postgres://admin:{}@localhost/db",
        "tool --password {}",
        '{{"client_secret": "{}"}}',
        "curl -u admin:{} localhost",
        "DB_PASS={}",
        "MYSQL_PWD={} mysql",
        "smtp_pass: {}",
        "PASSWORD='pa$${}'",
        'password = "a$$ {}"',
        "PASSWORD=$${}",
        "-----BEGIN PGP PRIVATE KEY BLOCK-----\n\n{}\n-----END PGP PRIVATE KEY BLOCK-----",
    ],
)
def test_labelled_secrets_are_masked(text):
    assert "hunter2hunter2" not in mask(text.format("hunter2hunter2"))


@pytest.mark.parametrize(
    "text",
    [
        "git checkout 0a1b2c3d4e5f60718293a4b5c6d7e8f901234567",
        "token: expired",
        "TOKEN=$TOKEN make",
        "pytest -k token",
        "Set max_token=4096.",
        "max_token=4096, then",
        '{"max_token": 128000}',
        "--max-token 512",
        "eos_token=None",
        "first_pass=true",
        "bypass=cache",
        'PASSWORD="$DB_PASSWORD"',
        "PWD=/srv/app",
    ],
)
def test_ordinary_text_is_not_masked(text):
    assert mask(text) == text


def test_no_secret_reaches_the_store_yet_secret_files_are_followed(agent, supervisor, store):
    supervisor.prompt("night", f"Use {TOKEN}")
    agent.write(".env", f"GITHUB={TOKEN}\n")
    agent.write(".env.local", f"GITHUB={TOKEN}\n", lands="")
    agent.write("deploy", KEY)
    agent.finish(agent.begin(Action.shell(f"login {TOKEN}")), output=f"logged in with {TOKEN}")
    agent.put(".env", f"OTHER={TOKEN}\n")
    assert told(agent.bash("true")) == "DIVERGED drift"
    supervisor.turn_end("night", f"I used {TOKEN}")
    supervisor.end("night")
    files = [path.read_bytes() for path in store.home.rglob("*") if path.is_file()]
    stored = b"".join(zstandard.decompress(each) if each.startswith(zstandard.FRAME_HEADER) else each for each in files)
    assert b"A project." in stored and b"logged in with" in stored
    assert TOKEN.encode() not in stored and b"b3BlbnNzaC1r" not in stored


@pytest.mark.parametrize(
    "text", ["Use the API key {}", "curl -H 'Cookie: session={}' localhost", "\x1b[1mpassword\x1b[0m={}"]
)
def test_a_key_in_prose_a_cookie_and_a_coloured_label_are_masked(text):
    assert "Zq02" not in mask(text.format("Zq02x9Lm4Tv7Rb2Kw"))


@pytest.mark.parametrize("prefix", ["", "gsk_", "xai-", "r8_", "new_make_"])
def test_a_long_random_key_of_any_make_is_masked(prefix):
    chance = random.Random(prefix)
    keys = ["".join(chance.choices(string.ascii_letters + string.digits, k=40)) for _ in range(100)]
    shown = [key for key in keys if key in mask(f"Use {prefix}{key}. Then run ./client {prefix}{key}")]
    assert len(shown) <= 3


@pytest.mark.parametrize(
    "text",
    [
        "anchorwatch restore ses_4a3b2c1d0ffeK7qZx9Lm2Pw8Rt --anchor 3",
        "https://docs.example.com/d/1Bx7iMVs0XRA5nFMdKvB9dBZjgmU4UqptlbsK/edit",
        "pytest -k test_Base64Decoder_handlesUtf8Boundaries",
        "cat chunk-B7xK2mQ9vL4pR8sT1wY6zA3cE5gH0jN.js",
        "sha512-B7xK2mQ9vL4pR8sT1wY6zA3cE5gH0jNB7xK2mQ9vL4pR8sT1w==",
        "5c40f37c-d6e1-4fc4-820a-a3dbbbf80bbf",
    ],
)
def test_long_names_and_addresses_are_not_masked(text):
    assert mask(text) == text
