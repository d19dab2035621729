"""A tagged sentence as named features. The name's prefix is its family, which shares a learned scale.

Saved weights go by these names, so a change to one needs a new version of the classifier's format.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from par_ppl.comparatives.lexicon import Match
from par_ppl.tagging import Morpheme

EDGE = 5  # places of padding on each side of a sentence
NEAR = 4  # morphemes
MOST_KEYWORDS = 4  # past which their number says no more
PREDICATES = ("V", "XR", "XSA", "XSV", "JJ")
NAMES = ("NNP", "SL", "SN", "MM", "NP", "CD")
FINAL_MARKS = ("SF", ".")


class Context:
    """A sentence's words and tags, padded so that a keyword always has neighbours."""

    def __init__(self, morphemes: Sequence[Morpheme]) -> None:
        self.morphemes = morphemes
        self.words = [f"{form}/{tag}" for form, tag, _, _ in morphemes]

    @cached_property
    def padded(self) -> list[str]:
        return ["^"] * EDGE + self.words + ["$"] * EDGE

    @cached_property
    def tags(self) -> list[str]:
        return ["^"] * EDGE + [morpheme[1] for morpheme in self.morphemes] + ["$"] * EDGE


def without_final_marks(morphemes: Sequence[Morpheme]) -> Sequence[Morpheme]:
    """Whether a sentence ends with a full stop tells where it is from, not what it says."""
    end = len(morphemes)
    while end and morphemes[end - 1].tag in FINAL_MARKS:
        end -= 1
    return morphemes[:end]


def of_sentence(context: Context, matches: Sequence[Match], radius: int | None = None) -> set[str]:
    """The default's features; or, given a `radius`, the paper's."""
    found = set()
    if radius is None:
        found = unigrams(context)
        found.add(f"keywords: {min(len({match.keyword.keyword for match in matches}), MOST_KEYWORDS)}")
    for match in matches:
        found.update(of_keyword(context, match, radius))
    return found


def unigrams(context: Context) -> set[str]:
    return {f"word: {word}" for word in context.words}


def of_keyword(context: Context, match: Match, radius: int | None = None) -> Iterable[str]:
    return _surroundings(context, match) if radius is None else _windows(context, match, radius)


def _surroundings(context: Context, match: Match) -> set[str]:
    words, tags, spans = context.padded, context.tags, match.spans
    key, first, after = f"[{match.keyword.keyword}]", spans[0][0] + EDGE, spans[-1][1] + EDGE
    predicate = next((n for n in range(after, min(after + 12, len(tags))) if tags[n].startswith(PREDICATES)), -1)
    found = [
        f"keyword: {key}",
        f"type: {match.keyword.type}",
        f"tags: {tags[first - 1]} {key}",
        f"tags: {key} {tags[after]}",
        f"tags: {tags[first - 1]} {key} {tags[after]}",
        f"tags: {tags[first - 2]} {tags[first - 1]} {key}",
        f"tags: {key} {tags[after]} {tags[after + 1]}",
        f"next: {words[first - 1]} {key}",
        f"next: {key} {words[after]}",
        f"second: {words[first - 2]} _ {key}",
        f"second: {key} _ {words[after + 1]}",
        f"pair: {words[first - 2]} {words[first - 1]} {key}",
        f"pair: {key} {words[after]} {words[after + 1]}",
        f"predicate: {key} … {tags[predicate]}",
        f"predicate: {key} … {words[predicate]}",
        f"spacing: {_space(context.morphemes, spans[0][0])}{key}{_space(context.morphemes, spans[-1][1])}",
    ]
    found += [f"form: {key} {' '.join(context.words[start:end])}" for start, end in spans]
    found += [f"near: {word} … {key}" for word in words[first - NEAR : first]]
    found += [f"near: {key} … {word}" for word in words[after : after + NEAR]]
    found += [f"near_tag: {tag} … {key}" for tag in tags[first - EDGE : first]]
    found += [f"near_tag: {key} … {tag}" for tag in tags[after : after + EDGE]]
    return {*found, *(_parallels(context, match, key) if len(spans) > 1 else ())}


def _parallels(context: Context, match: Match, key: str) -> Iterator[str]:
    """Two things that are set side by side tend to be named alike, and spoken of in the same words."""
    spans, words, tags = match.spans, context.padded, context.tags
    yield f"form: {key} gap {min((spans[-1][0] - spans[0][1]) // 3, 5)}"
    first, second = (spans[n][0] + EDGE - 1 for n in (0, min(len(spans) - 1, 2)))
    yield f"parallel: {key} after {tags[first]} and {tags[second]}"
    turn = spans[1][0]
    for word in set(context.words[:turn]).intersection(context.words[turn:]):
        yield f"parallel: {match.keyword.type} with one {word.rpartition('/')[2]} on both sides"
    if words[second] in words[: first + 1]:
        yield f"parallel: {match.keyword.type} with one {tags[second]} in both topics"
    names = {tag for tag in tags[: first + 1] if tag in NAMES}.intersection(tags[turn + EDGE : second + 1])
    yield from (f"parallel: {match.keyword.type} with a {tag} in each topic" for tag in names)


def _space(morphemes: Sequence[Morpheme], place: int) -> str:
    """Only a space tells 영화보다 (than the film) from 영화 보다 (see a film)."""
    return "+" if 0 < place < len(morphemes) and morphemes[place].start <= morphemes[place - 1].end else "_"


def _windows(context: Context, match: Match, radius: int) -> Iterator[str]:
    """Yang and Ko's: each run of tags within `radius` morphemes that holds the keyword, itself kept as word/tag."""
    keyword = " … ".join(" ".join(context.words[start:end]) for start, end in match.spans)
    first, after, tags = match.spans[0][0], match.spans[-1][1], context.tags[EDGE:-EDGE]
    for start in range(max(first - radius, 0), first + 1):
        for end in range(after, min(after + radius, len(tags)) + 1):
            yield "window: " + " ".join([*tags[start:first], keyword, *tags[after:end]])
