"""Comparative keywords, and where a sentence has them. docs/comparatives.md has the file's format."""

import itertools
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from par_ppl.errors import InputError
from par_ppl.tagging.morphemes import Morpheme

TYPES = ("equality", "similarity", "difference", "gradable", "superlative", "implicit")
GAP, ANY, SPELLED = "...", "*", "~"
MOST_OPTIONAL = 6  # in a pattern; each doubles the sequences to look for


class Keyword(NamedTuple):
    keyword: str
    type: str
    pattern: str


class Match(NamedTuple):
    keyword: Keyword
    spans: tuple[tuple[int, int], ...]
    """Of morphemes: one for a word or a phrase, and one for each part of a long-distance sequence."""


class Element(NamedTuple):
    forms: frozenset[str]
    """Empty for any form."""
    tags: tuple[str, ...]
    """Prefixes."""


class Probe(NamedTuple):
    """One way to read a part of a pattern, around its most telling element."""

    part: str
    tags: tuple[str, ...]
    """That element's."""
    before: int
    after: int
    others: list[tuple[int, frozenset[str], tuple[str, ...]]]
    """How far from it each other element is, and its forms and tags; the most telling first."""


class Lexicon:
    def __init__(self, keywords: Iterable[Keyword]) -> None:
        self.keywords = list(dict.fromkeys(keywords))
        # A part is a stretch with no gap. It is looked for only where its most telling form or tag occurs.
        self._anchored: dict[str, list[Probe]] = {}
        self._opening: dict[str, list[tuple[Keyword, list[str]]]] = {}
        self._spelled: dict[str, list[str]] = {}
        known = set()
        for keyword in self.keywords:
            if keyword.type not in TYPES:
                raise InputError(f"The keyword {keyword.keyword!r} needs one of these types: {', '.join(TYPES)}.")
            parts = [" ".join(part.split()) for part in keyword.pattern.split(GAP)]
            self._opening.setdefault(parts[0], []).append((keyword, parts[1:]))
            for part in parts:
                if part not in known:
                    known.add(part)
                    self._index(part, keyword)
        self._probes: dict[tuple[str, str], list[Probe]] = {}
        self._spellings = re.compile("|".join(map(re.escape, sorted(self._spelled, key=len, reverse=True))))

    def _index(self, part: str, keyword: Keyword) -> None:
        if part.startswith(SPELLED) and all(spellings := set(part[1:].lower().replace(" ", "").split("|"))):
            for spelling in spellings:
                self._spelled.setdefault(spelling, []).append(part)
            return
        for elements in _sequences(part, keyword):
            anchor, *others = sorted(range(len(elements)), key=lambda n: _rarity(elements[n]), reverse=True)
            forms, tags = elements[anchor]
            probe = Probe(part, tags, anchor, len(elements) - anchor, [(n - anchor, *elements[n]) for n in others])
            for form in forms or [ANY]:
                self._anchored.setdefault(form, []).append(probe)

    def matches(self, morphemes: Sequence[Morpheme]) -> list[Match]:
        """Every use of a word or phrase, and the first use of a long-distance sequence."""
        places, found = self._places(morphemes), []
        for part, spans in places.items():
            for keyword, later in self._opening.get(part, ()):
                if not later:
                    found += [Match(keyword, (span,)) for span in spans]
                elif later[-1] in places and (chain := _chain(places, [part, *later])):
                    found.append(Match(keyword, chain))
        return found

    def _places(self, morphemes: Sequence[Morpheme]) -> dict[str, list[tuple[int, int]]]:
        places: dict[str, list[tuple[int, int]]] = {}
        anchored, known, size = self._anchored, self._probes, len(morphemes)
        for position, (form, tag, _, _) in enumerate(morphemes):
            if (key := (form if form in anchored else ANY, tag)) not in known:
                probes = (probe for name in dict.fromkeys([key[0], ANY]) for probe in anchored.get(name, ()))
                known[key] = [probe for probe in probes if tag.startswith(probe.tags)]
            for part, _, before, after, others in known[key]:
                if before <= position <= size - after:
                    for distance, forms, tags in others:
                        other = morphemes[position + distance]
                        if (forms and other[0] not in forms) or not other[1].startswith(tags):
                            break
                    else:
                        places.setdefault(part, []).append((position - before, position + after))
        forms_only, ends = [morpheme[0] for morpheme in morphemes], None
        for hit in self._spellings.finditer("".join(forms_only).lower()) if self._spelled else ():
            ends = ends or list(itertools.accumulate(map(len, map(str.lower, forms_only))))
            for part in self._spelled[hit[0]]:
                places.setdefault(part, []).append((bisect_right(ends, hit.start()), bisect_left(ends, hit.end()) + 1))
        return places


def _chain(places: dict[str, list[tuple[int, int]]], parts: list[str]) -> tuple[tuple[int, int], ...]:
    """Taking the use of each part that ends soonest finds a chain whenever there is one."""
    chain, reached = [], 0
    for part in parts:
        if not (after := [(end, start) for start, end in places.get(part, ()) if start >= reached]):
            return ()
        reached, start = min(after)
        chain.append((start, reached))
    return tuple(chain)


def _sequences(part: str, keyword: Keyword) -> Iterator[list[Element]]:
    """The part with and without each of its optional elements."""
    choices: list[list[Element | None]] = []
    for piece in part.split():
        optional = len(piece) > 1 and piece.endswith("?")
        forms, _, tags = (piece[:-1] if optional else piece).partition("/")
        element = Element(frozenset(forms.split("|")) - {ANY, ""}, tuple(tags.split("|")))
        choices.append([element, None] if optional else [element])
    needed = [choice[0] for choice in choices if None not in choice]
    if not any(x and (x.forms or all(x.tags)) for x in needed) or len(choices) - len(needed) > MOST_OPTIONAL:
        raise InputError(
            f"The keyword {keyword.keyword!r} has the pattern {keyword.pattern!r}. On each side of a gap it needs a "
            f"form or a tag that is not optional, and at most {MOST_OPTIONAL} that are."
        )
    for chosen in itertools.product(*choices):
        yield [element for element in chosen if element]


def _rarity(element: Element) -> tuple[bool, bool, int]:
    """Korean particles and endings, and short forms, are the commonest."""
    if not element.forms:
        return False, all(element.tags), 0
    return True, not element.tags[0].startswith(("J", "E")), min(map(len, element.forms))
