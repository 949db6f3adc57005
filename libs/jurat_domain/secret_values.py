"""Pick out the environment variables that are secrets rather than plain settings."""

import re
from collections.abc import Mapping
from urllib.parse import unquote

_CREDENTIAL_ENDING = re.compile(r"(_KEY|_TOKEN|_SECRET|_PASSWORD)$")
_URL_PASSWORD = re.compile(r"://[^/@:]*:([^/@]+)@")
_SHORTEST_CREDENTIAL = 12

_CREDENTIAL = r"(KEYS?|TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|(^|_)(PASS|PWD|PW|PIN|PAT|AUTH|SALT))"
_CREDENTIAL_NAME = re.compile(rf"{_CREDENTIAL}_?\d*$")
_CREDENTIAL_IN_NAME = re.compile(f"{_CREDENTIAL}_")
_SETTING_NAME = re.compile(
    r"""
    ^MAX_ | (^|_)(
        MODEL | MODEL_ID | LLM | DEPLOYMENT | PROVIDER | VERSION | NAME | PROJECT | ENV | ENVIRONMENT | MODE | TYPE
      | REGION | HOST | DOMAIN | URL | URI | ENDPOINT | FILE | DIR | PATH | INDEX | COLLECTION | BUCKET
      | TZ | TIMEZONE | LOCALE | (SORT|PRIMARY|PARTITION|CACHE|PROJECT)_KEY
    )$
    """,
    re.VERBOSE,
)
_PLACEHOLDER = re.compile(r"true|false|none|null|empty|test|dummy|fake|example|local|ollama|password|secret|token")
_PLAIN_VALUE = re.compile(
    r"""
      [\d\s()+.:-]+       # a number, a date or a telephone number
    | \S+@[\w.-]+\.\w+    # an email address
    | [\w+.-]+://.*       # a URL
    | [.~]{0,2}/[\w./-]*  # a path
    | .*\s.*              # a phrase
    """,
    re.VERBOSE | re.DOTALL,
)
_SECRET_FIELD = re.compile(r"""(?:password|pwd|key|token|secret|sig)["']?(?:=|": ?")([^\s;&"']{8,})""", re.IGNORECASE)
_AUTH_HEADER_TOKEN = re.compile(r"\b(?:Bearer|Basic|Token) ((?=\S*[\d=])[\w.~+/=-]{8,})")
_LIST_ITEM = re.compile(r"""[^\s,;"'\[\]]{12,}""")
_RANDOM_WORD = re.compile(r"(?<![\w-])(?=[\w-]*\d)[\w-]*[A-Za-z0-9]{20}[\w-]*")


def is_word(value: str) -> bool:
    """Whether a value could appear in any text by chance, like "admin", "Production" or "8080"."""
    if value.isdecimal():
        return len(value) < 8
    return value.isalpha() and len(value) < 16 and (value.islower() or value.isupper() or value.istitle())


def secrets_in_environment(environment: Mapping[str, str]) -> list[str]:
    values = [value for name, value in environment.items() if _CREDENTIAL_ENDING.search(name)]
    passwords = _URL_PASSWORD.findall(" ".join(environment.values()))
    values += dict.fromkeys([*passwords, *map(unquote, passwords)])
    return [value for value in values if len(value) >= _SHORTEST_CREDENTIAL]


def secrets_in_env_file(variables: Mapping[str, str | None]) -> set[str]:
    """Pick every value that is no plain setting, and the credentials inside URLs and connection strings."""
    found = set()
    for name, value in variables.items():
        if not value:
            continue
        if _is_secret(name.upper(), value):
            found.add(value)
            if "," in value and _CREDENTIAL_NAME.search(name.upper()):
                found.update(_LIST_ITEM.findall(value))
        for part in (_URL_PASSWORD, _SECRET_FIELD, _AUTH_HEADER_TOKEN, _RANDOM_WORD):
            found.update(part.findall(value))
        found.update(map(unquote, _URL_PASSWORD.findall(value)))
    return {value for value in found if not _PLACEHOLDER.fullmatch(value.lower())}


def _is_secret(name: str, value: str) -> bool:
    if _SETTING_NAME.search(name):
        return False
    if _CREDENTIAL_NAME.search(name):
        return True
    if is_word(value) or _PLAIN_VALUE.fullmatch(value):
        return False
    return len(value) >= _SHORTEST_CREDENTIAL or bool(_CREDENTIAL_IN_NAME.search(name))
