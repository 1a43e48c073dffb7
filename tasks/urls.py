"""Database URLs, and keeping their passwords out of everything else."""

import re
from urllib.parse import unquote

POSTGRES = ("postgres", "postgresql")
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9]+)(?:\+\w+)?://")
# Up to the last @, since people paste passwords with @, / and # in them unescaped.
_IN_USER = re.compile(r"(\w[\w+]*://[^:/]*):(?!\d+/[^@]*\?)(.*)@([^@]*)", re.S)
_IN_QUERY = re.compile(r"(?<=[?&])(ssl)?password=([^&]*)&?", re.I)


def url_scheme(source: str) -> str | None:
    found = _SCHEME.match(source)
    return found[1].lower() if found else None


def split_password(source: str) -> tuple[str, str | None]:
    """The source without its password, and the password. A path comes back as it is."""
    if url_scheme(source) in (None, "sqlite", "duckdb", "file"):
        return source, None
    passwords = [found[2] for found in _IN_QUERY.finditer(source) if not found[1]]
    source = _IN_QUERY.sub("", source).rstrip("?&")
    if found := _IN_USER.fullmatch(source):
        source = f"{found[1]}@{found[3]}"
        passwords.append(found[2])
    return source, unquote(passwords[0]) if passwords else None
