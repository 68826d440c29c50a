"""Passwords that have no shape and no `name=` of their own: those given to a program, and those told in a sentence."""

import re
from typing import NamedTuple

from anchorwatch.model.sieve import Sieve, sieved


class Rule(NamedTuple):
    cues: tuple[str, ...]
    """The pattern is compiled and tried only if the text, in lower case, holds one of these."""
    pattern: str
    """It ends with the password, or looks ahead from it. Its first group is all that comes before."""


_QUOTED = r"""\\?"(?!\$)[^"\n]{1,256}"|'[^'\n]{1,256}'"""
# A variable is no secret itself, and a word that begins with a dash is the next option.
_WORD = rf"""(?:{_QUOTED}|(?:\\.|[^\s"'`$;&|<>\\-])(?:\\.|[^\s"'`;&|<>\\])*)"""
_SPACE = r"(?:[ \t]|\\\n){1,20}"
_OTHER_WORDS = r"""(?:"[^"\n]{0,200}"|'[^'\n]{0,200}'|\\\n|[^\n;&|"']){0,400}?"""


def _option(programs: str, before_password: str) -> Rule:
    """A program's name may go on, as in `mysqldump`."""
    names = programs.split()
    return Rule(tuple(names), rf"(\b(?:{'|'.join(names)}){_OTHER_WORDS}\s{before_password}){_WORD}")


def _letter(programs: str, letter: str) -> Rule:
    return _option(programs, rf"-{letter}(?:{_SPACE})?")


_COMMANDS = (
    _option("mysql mariadb mydumper 7z rar unrar", "-p"),  # After a space comes the database or the archive.
    _option("mysqladmin", rf"password{_SPACE}"),
    Rule(
        ("sshpass",), rf"(\bsshpass(?:{_SPACE}-[ve]|{_SPACE}-P{_SPACE}{_WORD}){{0,3}}{_SPACE}-v?p(?:{_SPACE})?){_WORD}"
    ),
    _option("mongo cqlsh cypher-shell xfreerdp rdesktop", rf"-p{_SPACE}(?![\d.]+:\d)"),
    Rule(
        ("login",), rf"(\b(?:docker|podman|buildah|skopeo|oras|registry|az|oc|cf) login{_OTHER_WORDS}\s-p[ =]?){_WORD}"
    ),
    _letter("redis- valkey- keydb-", "a"),
    _option("redis-cli valkey-cli", rf"(?i:auth){_SPACE}(?:default{_SPACE})?"),
    _letter("sqlcmd bcp isql mosquitto_ ipmitool zip unzip", "P"),
    _letter("ldap add-generic-password add-internet-password", "w"),
    _option("ssh-keygen", rf"-[NP]{_SPACE}"),
    _option("openssl", rf"(?:-k{_SPACE}|pass:)"),
    _option("smbclient rpcclient", r"(?:-U ?|--user[ =])[^\s%]{1,128}%"),
    _option("lftp", r"-u [^\s,]{1,128},"),
    _option("curl", r"""(?:-[a-zA-Z]{0,4}u ?|--(?:proxy-)?user[ =])["']?[^\s:]{1,128}:"""),
    _option("sqlplus", r"\w{1,128}/"),
    _option("htpasswd", rf"-\w{{0,4}}b\w{{0,4}}(?: -\w+){{0,3}}(?:{_SPACE}[^\s;&|]+){{1,2}}{_SPACE}"),
    _option("rabbitmqctl", rf"(?:add_user|change_password){_SPACE}\S+{_SPACE}"),
    Rule(("pass",), rf"(\s--?(?:pass|pwd|passw(?:or)?d|(?:\w{{0,4}}store|key|require)pass){_SPACE}){_WORD}"),
    Rule(
        ("sudo", "stdin"),
        rf"(\b(?:echo|printf) ){_WORD}(?= ?\| ?(?:sudo -\w{{0,3}}S|[^\n|;&]{{0,200}}--password-stdin))",
    ),
    Rule(("chpasswd",), r"""(\becho ["']?[\w.-]{1,64}:)[^\s"'$]+(?=["']? ?\| ?(?:sudo )?chpasswd)"""),
    Rule(("identified", "password"), rf"(?i)(\b(?:identified(?: with \w{{1,40}})? by|password) )(?:{_QUOTED})"),
    Rule((" set ",), rf"(\bconfig(?:ure)? set \S{{0,80}}(?i:password|secret|token|_key){_SPACE}){_WORD}"),
)

_PASSWORD = r"\b(?:pass(?:word|wd|phrase|code)|pw)"
_OTHER_SECRETS = ("pin", "token", "secret", "key", "credential")
_OTHER_SECRET = rf"\b(?:{'|'.join(_OTHER_SECRETS)})"
_IN_CHINESE_OR_JAPANESE = ("密码", "密碼", "口令", "パスワード")
_WHOSE = r"(?: (?:for|of|to|on)(?: \S{1,60}){1,4}?)?"
_IS = r"(?:(?: is| was|'s| will be| should be)(?: now| still| just| set to)?:? | to |: )"
_TOLD = rf"""(?:{_QUOTED}|`[^`\n]{{1,256}}`|(?![\[$<{{(])\S{{2,255}}[^\s.,;:)"'`])"""
_WITH_A_DIGIT = r"(?=\S{0,64}\d)(?=\S{4})(?!\d{1,3}\b)"
_UNLIKE_A_WORD = rf"""(?:{_WITH_A_DIGIT}|(?=["'`])|(?=\S{{0,64}}\w[!@#$%^&*+]+\w))"""
# What is said about a password, far more often than it is one.
_REMARKS = """
    not never always also only now still just too very the this that these what where which how your our their its
    his her any one for from with via about over under between within without less more least most being been already
    wrong right correct incorrect valid invalid bad good fine okay weak strong short long shorter longer empty blank
    null none nil true false set unset sent kept read shown hidden given taken known unknown lost forgotten reset
    present absent optional mandatory necessary secure insecure safe unsafe same different identical equal plain
    plaintext sensitive case there here below above part out old new like and but back str string bytes text
    yes usually actually probably currently correctly properly securely really simply
"""
_REMARK = rf"(?:{'|'.join(_REMARKS.split())}|[a-z]+(?:ed|ing|[ai]ble))(?![\w!@#$%^&*+])"
_SENTENCES = (
    Rule(("pass", "pw"), rf"(?i)({_PASSWORD}{_WHOSE}(?:{_IS}| )){_UNLIKE_A_WORD}{_TOLD}"),
    Rule(("pass", "pw"), rf"(?i)({_PASSWORD}{_WHOSE} (?:is|was)(?: now| still| just)?:? )(?!{_REMARK}){_TOLD}"),
    Rule(("pass",), rf"(?i)({_PASSWORD}: )(?!{_REMARK})[a-z]{{4,64}}(?=[ \t]*(?:\n|$))"),
    Rule(_OTHER_SECRETS, rf"(?i)({_OTHER_SECRET}{_WHOSE} is:? ){_WITH_A_DIGIT}{_TOLD}"),
    Rule(
        _IN_CHINESE_OR_JAPANESE,
        rf"((?:{'|'.join(_IN_CHINESE_OR_JAPANESE)}) ?[是为為は:：=]{{1,2}} ?[「“]?)(?!\[)[!-~]{{4,256}}",
    ),
)

_RULES = (*_COMMANDS, *_SENTENCES)
_ANY_CUE = Sieve([re.escape(cue) for rule in _RULES for cue in rule.cues])
_ANY_RULE = Sieve([rule.pattern for rule in _RULES])


def mask_passwords(text: str, replacement: str) -> str:
    lowered = text.lower()
    for rule in _RULES if _ANY_CUE.may_match(lowered) and _ANY_RULE.may_match(text) else ():
        if any(cue in lowered for cue in rule.cues):
            text = sieved(rule.pattern).sub(rf"\g<1>{replacement}", text)
    return text
