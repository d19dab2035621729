"""The checks that `diagnose` makes, a subject a file. docs/diagnostics.md has their thresholds."""

from typing import Literal, NamedTuple


class Check(NamedTuple):
    name: str
    verdict: Literal["ok", "note", "problem"]
    finding: str
    advice: str = ""
