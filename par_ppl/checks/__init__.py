"""The checks that `diagnose` makes, a subject a file. docs/diagnostics.md has their thresholds."""

from collections.abc import Iterable
from typing import Literal, NamedTuple


class Check(NamedTuple):
    name: str
    verdict: Literal["ok", "note", "problem"]
    finding: str
    advice: str = ""


def listed(names: Iterable[str], most: int = 5) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
