"""Keeping secrets out of the store."""

import fnmatch
import functools
import re
from typing import Any

from anchorwatch.model.secrets.contents import holds_secret, is_mostly_words
from anchorwatch.model.secrets.passwords import mask_passwords
from anchorwatch.model.sieve import Sieve, Sieved

__all__ = ["MASK", "holds_private_key", "holds_secret", "is_secret_path", "mask", "mask_within"]

MASK = "[masked]"

_SECRET_NAMES = """
    .env* *.env *.pem *.key *.p12 *.pfx *.jks *.keystore *.ppk *.kdbx *.tfvars *.tfstate id_rsa id_dsa id_ecdsa*
    id_ed25519* .netrc _netrc .npmrc .pypirc .pgpass .htpasswd .git-credentials .credentials* credentials
    credentials.json credentials.y*ml credentials.toml secrets.json secrets.y*ml secrets.toml auth.json
    service-account*.json client_secret*.json kubeconfig
"""
_SECRET_FOLDER = re.compile(r"(?:^|/)\.(?:ssh|aws|gnupg|kube|docker)/")
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?:\\[rn]|\s)+[A-Za-z0-9+/:-]{8}")

_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")
_TOKEN = (
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----[\s\S]*?"
    r"(?:-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----|\Z)"
    r"|\b(?:sk-[\w-]{16,}|[sr]k_(?:live|test)_\w{16,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}"
    r"|xox[abeprs]-[\w-]{10,}|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}|hf_[A-Za-z0-9]{30,}|npm_[A-Za-z0-9]{30,}"
    r"|pypi-[\w-]{40,}|eyJ[\w-]{8,4096}\.[\w-]{8,8192}\.[\w-]{8,})"
)
_LABEL = (
    r"(?:token|secret|passw(?:or)?d|passphrase|(?<=[a-z0-9][_.-])(?:pass|pwd|pw)|(?-i:PGPASS|DBPASS|(?<=[a-z])Pass)"
    r"|api[_-]?key|(?:access|secret|private|signing|encryption|master)[_-]?key)"
)
# A variable in quotes is no secret itself. A `$` among other characters is part of one.
_QUOTED = r"""(?!["']\$(?:\{[^}\n]{1,99}\}|[A-Za-z_]\w*|\([^\n]{1,200}\))["'])"""
_QUOTED += r"""(?:"(?:\\.|[^"\n]){1,512}"|'[^'\n]{1,512}')"""
_VALUE = rf"""(?:{_QUOTED}|(?:\$\$|[^\s"'$&;,|(){{=-])[^\s"'&;,|)]*)"""
# Settings such as `max_token=4096`, `first_pass=true` and `eos_token=None` hold no credential.
_SETTING = (
    r"""["']?(?:true|false|none|null|yes|no|on|off)(?![\w$@#%!*+/=-])"""
    r"""|(?:(?<=token=)|(?<=token )|(?<=token: )|(?<=token":)|(?<=token": )|(?<=token = ))"""
    r"""["']?\d[\d_.]{0,6}k?(?![\w$@#%!*+/=-])"""
    r"""|(?<=pass=)\d{1,2}\b(?!\S)"""
)
# After a colon, only what looks like a credential: "token: expired" is prose.
_CREDENTIAL = rf"(?:{_QUOTED}|(?=[\w+/.-]{{0,64}}\d)[\w+/.=-]{{6,}})"
_LABELLED = (
    rf"({_LABEL}=|--[a-z-]{{0,20}}{_LABEL} )(?!{_SETTING}){_VALUE}",
    rf"""({_LABEL}["']? ?[:=] ?)(?!{_SETTING}){_CREDENTIAL}""",
    r"(\bbearer |authorization: (?:basic|token) )[\w+/.=~-]{8,}",
    r"(\b(?:api|access|secret|license) (?:key|token) )(?=[\w-]{0,64}\d)[\w+/=-]{12,}",
    r"""(\bcookie: ?)[\w.-]{1,64}=[^\n"']{1,4096}""",
    r"(://[^\s/:@]{0,128}:)[^\s/@]{1,512}(?=@)",
    r"( (?:-u|--user) [^\s:]{1,128}:)(?!\d+\s)[^\s$]+",
)
# A key of a make that we do not know: longer than a host's ids, and no part of an address, a file's name or a checksum.
_SHAPELESS = Sieved(
    r"(?<![\w/+-])(?!sha\d)(?=[\w+-]{0,200}[a-z])(?=[\w+-]{0,200}[A-Z])(?=[\w+-]{0,200}\d)"
    r"(?:[A-Za-z0-9_+-]{8}){4}[A-Za-z0-9_+-]*(?![\w/+-]|\.\w{1,5}\b)"
)

_REPLACEMENTS = [(Sieved(_TOKEN), MASK), *((Sieved(f"(?i){each}"), rf"\g<1>{MASK}") for each in _LABELLED)]
_ANY = Sieve([each.pattern for each, _ in _REPLACEMENTS])


# It is slow to compile, and a command that only reads seldom needs it.
@functools.cache
def _secret_name() -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, _SECRET_NAMES.split())), re.IGNORECASE)


def is_secret_path(path: str) -> bool:
    return bool(_secret_name().match(path.rpartition("/")[2]) or _SECRET_FOLDER.search(path))


def holds_private_key(content: bytes) -> bool:
    return _PRIVATE_KEY.search(content) is not None


def mask(text: str) -> str:
    """The text with tokens, passwords and keys replaced."""
    plain = _COLOUR.sub("", text)
    if plain != text and (masked := mask(plain)) != plain:  # Colours may stand between a secret and its label.
        return masked
    for pattern, replacement in _REPLACEMENTS if _ANY.may_match(text) else ():
        text = pattern.sub(replacement, text)
    return mask_passwords(_SHAPELESS.sub(_mask_unless_words, text), MASK)


def _mask_unless_words(found: re.Match[str]) -> str:
    return found[0] if is_mostly_words(found[0].encode()) else MASK


def mask_within(value: Any) -> Any:
    """JSON-like data with every text in it masked."""
    if isinstance(value, dict):
        return {key: mask_within(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [mask_within(each) for each in value]
    return mask(value) if isinstance(value, str) else value
