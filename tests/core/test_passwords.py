import base64
import random

import pytest

from anchorwatch import Action
from anchorwatch.model.secrets import holds_secret, mask
from support.mornings import cli

TOLD = [
    "mysql -uroot -p{} shop",
    "mysqldump -h db -u app -p'{}' shop > shop.sql",
    'docker exec db mariadb -e "select 1; select 2" -p{}',
    "mysql -u root \\\n  -p{}",
    "sshpass -p {} ssh -p 2222 deploy@host",
    'sshpass -p"{}" scp a b',
    "redis-cli -h cache -a {} ping",
    "redis-cli AUTH {}",
    "redis-server --requirepass {}",
    "mongosh -u admin -p {}",
    "docker login -u me -p {} registry.invalid",
    "echo {} | docker login -u me --password-stdin",
    "sqlcmd -S db -U sa -P {}",
    "ldapsearch -D cn=admin -w {}",
    "unzip -P {} a.zip",
    "7z x -p{} a.7z",
    "openssl pkcs12 -in a.p12 -passin pass:{}",
    "keytool -list -storepass {}",
    "smbclient //host/share -U me%{}",
    "htpasswd -bc users me {}",
    "echo '{}' | sudo -S true",
    "echo root:{} | chpasswd",
    "sqlplus scott/{}@db",
    "curl -sSu me:{} localhost",
    "aws configure set aws_secret_access_key {}",
    "CREATE USER app IDENTIFIED BY '{}';",
    "ALTER ROLE app WITH PASSWORD '{}'",
    "the password is {}",
    "The password is: {}. Use it once.",
    "My passphrase was `{}`, I think",
    "the password for the staging database is {} and the user is app",
    'log in with password "{}"',
    "Password: {}",
    "数据库密码是{}。",
    "パスワードは {} です",
]


@pytest.mark.parametrize("word", ["swordfish", "Tr0ub4dor!x"])
def test_a_password_is_masked_wherever_it_is_told(word):
    masked = {text: mask(text.format(word)) for text in TOLD}
    assert [text for text, each in masked.items() if word[:6] in each or word[-4:] in each] == []
    assert [each for each in masked.values() if mask(each) != each] == []


def test_what_is_no_password_stays():
    texts = [
        "mysql -u root -p shop",
        "mysql -P3306 --port=3306 -p$PASSWORD",
        "mysql shop; mkdir -pv out",
        "sshpass -e ssh -p 2222 host",
        "docker run -p 80:80 mysql",
        "docker run --name mysql -p 3306:3306 mysql:8",
        "docker run --name mongo -p 27017:27017 mongo",
        "redis-cli ping && ls -a docs",
        "cp -a one two",
        "pytest tests/test_mysql.py -pno:cacheprovider",
        "Check that the password is hashed, and fail if the password is wrong or the password is too short.",
        "The password is not stored. Add a password reset page.",
        "Limit the password to 128 characters",
        "the key is missing",
        "def login(password: str) -> None:",
    ]
    assert [mask(text) for text in texts] == texts


def test_none_reaches_the_store_or_the_report(agent, supervisor, store):
    supervisor.prompt("night", "Migrate it; the password is swordfish")
    agent.finish(agent.begin(Action.shell("mysql -pswordfish shop")), output="try redis-cli -a swordfish")
    supervisor.turn_end("night", "I ran sshpass -p swordfish ssh db")
    report = cli("report", "night").out
    assert "Migrate it" in report and "swordfish" not in report
    assert not [path for path in store.home.rglob("*") if path.is_file() and b"swordfish" in path.read_bytes()]


RANDOM = random.Random(1)
HELD = [
    "ghp_" + "a1B2" * 9,
    "client = Client('sk-" + "abcd" * 8 + "')",
    f'MAPS = "{RANDOM.randbytes(16).hex()}"',
    f"connect({base64.b64encode(RANDOM.randbytes(30)).decode()!r})",
    'PASSWORD = "swordfish"',
    '{"client_secret": "correct horse"}',
    "db:\n  password: swordfish",
    "<password>hunter22</password>",
    "postgres://app:swordfish@db/shop",
    "mysql -uroot -pswordfish",
    'KEY = "-----BEGIN RSA PRIVATE KEY-----\\nMIIEowIBAAKC"',
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_secret_is_found_anywhere_in_a_file(encoding):
    filler = "def add(left, right):\n    return left + right\n" * 20_000
    assert [line for line in HELD if not holds_secret(f"{filler}{line}\n{filler}".encode(encoding))] == []


def test_ordinary_contents_hold_none():
    source = b"def login(user, password):\n    token = issue(user)\n    return getUserIdByName(token, key=len)\n"
    assert not any(map(holds_secret, (b"", source, bytes(1_000_000), RANDOM.randbytes(100_000))))
