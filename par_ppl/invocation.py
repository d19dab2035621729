"""A command as it may be shown to others: without the folders or the credentials of whoever ran it."""

import re
import shlex
from argparse import Namespace
from collections.abc import Sequence

PLACES = ("file", "fit", "out", "keep_fit", "start", "checkpoints", "model", "aspect_words", "dictionary", "stop_words")
URL = re.compile(r"(\w+://)(?:[^/]*@)?([^?#]*).*", re.DOTALL)
ROOTED = re.compile(r"[/\\~]|[A-Za-z]:[/\\]")


def shareable(arguments: Sequence[str], options: Namespace) -> str:
    """`options` are the parsed `arguments`. They tell a path from a topic's label, which has slashes too."""
    places = {place for name in PLACES if isinstance(place := getattr(options, name, None), str)}

    def shown(argument: str) -> str:
        if argument == getattr(options, "coordinator", None):
            return "HOST:PORT"
        argument = public_name(argument) if argument in places else without_place(argument)
        name, equals, value = argument.partition("=")
        return name + equals + shown(value) if equals else argument

    return shlex.join(["par-ppl", *map(shown, arguments)])


def without_place(text: str) -> str:
    """As it is, unless it is an absolute path or a URL."""
    return public_name(text) if ROOTED.match(text) or URL.match(text) else text


def public_name(place: str) -> str:
    """A file's name alone; or a URL without its user, password or query."""
    if url := URL.match(place):
        return url[1] + url[2]
    return re.split(r"[/\\]", place.rstrip("/\\"))[-1]
