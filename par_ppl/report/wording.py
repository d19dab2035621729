"""The page's phrases in one language. What is put into them stays text."""

import re
import tomllib
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

from markupsafe import Markup, escape

from par_ppl.terminal import visible

NUMBER = re.compile(r"\d[\d,]*")


class Wording:
    def __init__(self, language: str, in_points: bool = True) -> None:
        self.language = language
        self.phrases = tomllib.loads(files(__package__).joinpath(f"{language}.toml").read_text("utf-8"))
        self.unit = self.phrases["words"]["points" if in_points else "sentiment"]

    def __call__(self, key: str, **values: Any) -> Markup:
        """`key` is "section.name". A phrase that is a pair is for a `count` of one, and of more."""
        section, _, name = key.partition(".")
        phrase = self.phrases[section][name]
        phrase = phrase[int(values["count"] != 1)] if isinstance(phrase, list) else phrase
        return escape(phrase).format(unit=self.unit, **values)

    def names(self, names: Iterable[str]) -> Markup:
        """Of items or topics, as a list in a sentence."""
        *others, last = (Markup("<bdi>{}</bdi>").format(plain(name)) for name in names)
        return Markup(", ").join(others) + self("words.and") + last if others else last

    def aspect(self, name: str) -> str:
        """A model without aspects calls its one score "overall"."""
        return self.phrases["words"]["overall"] if name == "overall" else plain(name)

    def note(self, note: str) -> str:
        """One of a corpus's, whose English is the key, with # for its number."""
        known = self.phrases.get("notes", {}).get(NUMBER.sub("#", note))
        return known.format(*NUMBER.findall(note)) if known else note


def plain(text: object) -> str:
    """On one line, and with nothing that could turn the text around it."""
    return visible(" ".join(str(text).split()))
