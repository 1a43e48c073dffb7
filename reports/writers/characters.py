"""Characters that no output format can carry."""

import re

# Control codes, halves of surrogate pairs (from a file's name), and the overrides of direction
# that would turn the rest of a sentence around.
UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
CONTROL_PICTURES = 0x2400


def printable(text: str) -> str:
    """Text with a visible sign for each character that has none."""
    return text if text.isprintable() else UNPRINTABLE.sub(_sign, text.replace("\r\n", "\n"))


def _sign(match: re.Match[str]) -> str:
    point = ord(match[0])
    return chr(CONTROL_PICTURES + point) if point < ord(" ") else "\ufffd"
