"""Formats that have no header: JSON, SNAP's blocks of fields, and HFT's votes."""

import itertools
import json
import re
from collections.abc import Callable, Iterator
from typing import Any, TextIO

from par_ppl import columns
from par_ppl.errors import InputError
from par_ppl.reading.opening import Content

type Records = Iterator[dict[str, Any]]

JSON_START = re.compile(r'(\[\s*)?\{\s*"[^"\n]*"\s*:')
SNAP_FIELD = re.compile(r"\s*(product|review|beer|wine)/(\w+):\s*(.*)")
VOTE = re.compile(r"\s*(?P<user>\S+)\s+(?P<item>\S+)\s+(?P<rating>\S+)\s+(?P<time>-?\d+)\s+\d+(?:\s+(?P<text>.*))?$")

# Numbers stay as typed: ids such as 1.10, or of 20 digits, would not survive as floats.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, strict=False).decode


def parser_for(content: Content, opening: str) -> Callable[[TextIO], Records] | None:
    if content.kind == "snap" or SNAP_FIELD.match(opening):
        return snap_records
    if "json" in content.suffix or JSON_START.match(opening):
        return json_records
    return votes_records if content.suffix == ".votes" else None


def json_records(text: TextIO) -> Records:
    """One object a line; or one array of them, which may be wrapped as in {"reviews": [...]}."""
    for number, line in _filled(text):
        opens = line.lstrip().startswith("[") or line.rstrip().endswith(("{", "[", ","))
        try:
            value = _decode(line + text.read() if opens else line)
            for record in value if isinstance(value, list) else _unwrapped(value):
                yield {key: columns.whole_characters(cell) for key, cell in record.items()}
        except (json.JSONDecodeError, AttributeError, RecursionError) as error:
            where = number + getattr(error, "lineno", 1) - 1 if opens else number
            raise InputError(
                f"Line {where} is not JSON of reviews. Give one object on each line, or one array of objects."
            ) from None


def _unwrapped(record: dict[str, Any]) -> list[Any]:
    lists = [key for key, cell in record.items() if type(cell) is list and cell and type(cell[0]) is dict]
    if len(lists) == 1 and not columns.roles_among(record.keys() - lists, {}) & {"text", "rating"}:
        return record[lists[0]]
    return [record]


def snap_records(text: TextIO) -> Records:
    """Lines such as "review/score: 5.0". One with no name continues the last, as some reviewers' names do."""
    record: dict[str, Any] = {}
    name = ""
    for _, line in _filled(text):
        if field := SNAP_FIELD.match(line.rstrip()):
            about, name, cell = field.groups()
            name = name if about == "review" or name.startswith(about) else f"{about}_{name}"
            if name in record:
                yield record
                record = {}
            record[name] = "" if (name, cell) == ("userId", "unknown") else cell
        else:
            record[name] = f"{record.get(name, '')} {line.strip()}"
    yield record


def votes_records(text: TextIO) -> Records:
    for number, line in _filled(text):
        if not (vote := VOTE.match(line.rstrip())):
            raise InputError(f"Line {number} is not a user, an item, a rating, a time, a count and the words.")
        yield vote.groupdict("")


def _filled(text: TextIO) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, with their numbers."""
    return ((number, line) for number, line in zip(itertools.count(1), text) if not line.isspace())
