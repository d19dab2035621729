"""Printing that keeps users' text as text."""

import re
import sys
import unicodedata

# Control characters, which a terminal would obey, and those that reverse the direction of text.
UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def visible(text: str) -> str:
    return UNSAFE.sub(lambda match: repr(match[0])[1:-1], text)


def width(text: str) -> int:
    """In a terminal's columns, of which a Korean or Chinese letter takes two."""
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in unicodedata.normalize("NFC", text))


def say(message: str) -> None:
    """To standard error, which carries everything but the answer."""
    print(visible(message), file=sys.stderr)
