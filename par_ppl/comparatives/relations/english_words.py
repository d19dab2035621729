"""A tagged English sentence: its noun phrases, its clauses and its words' polarity.

A phrase is a `range` of word positions, and is empty if there is none. Every search stops after `REACH` words.
"""

from bisect import bisect_left
from collections.abc import Container
from functools import lru_cache

from par_ppl.comparatives.relations.polarity import word_classes
from par_ppl.tagging.english_tags import stems, word_set
from par_ppl.tagging.morphemes import Sentence

REACH = 20
NOTHING = range(0)
NOUNS = word_set("NN NNS NNP NNPS CD FW")
MODIFIERS = NOUNS | word_set("JJ JJR JJS POS $")
FINITE_VERBS = word_set("VBZ VBP VBD MD")
DEMONSTRATIVES = word_set("this that these those both")
STAND_INS = DEMONSTRATIVES | word_set("other others mine yours")
CLAUSE_OPENERS = word_set("but while whereas although though because however if when unless since")
CLAUSE_MARKS = word_set(". : ( )")


@lru_cache(maxsize=10_000)
def word_class(form: str) -> str:
    """The polarity class of a word, or of the word that it is a form of."""
    classes = word_classes("english_polarity")
    inflected = [classes.get(stem) for ending in ("s", "ed", "ing") for stem in stems(form, ending)]
    # Only adjectives take these endings: a waiter is not more of a wait.
    graded = [classes.get(stem) for ending in ("er", "est", "ly") for stem in stems(form, ending)]
    found = classes.get(form), *inflected, *(name for name in graded if name not in ("wanted", "unwanted"))
    return next(filter(None, found), "")


class Words:
    def __init__(self, text: str, sentence: Sentence) -> None:
        self._text, self._morphemes = text, sentence.morphemes
        self.count = len(sentence.morphemes)
        # Full stops at the end, which negative indices reach too, spare the rules any bounds checks.
        self.forms = [word.form for word in sentence.morphemes] + [""] * 4
        self.tags = [word.tag for word in sentence.morphemes] + ["."] * 4
        self._breaks = [
            at
            for at, (form, tag) in enumerate(zip(self.forms, self.tags, strict=True))
            if tag in CLAUSE_MARKS or (form in CLAUSE_OPENERS and self.forms[at + 1] not in ("than", "compared"))
        ]

    def written(self, phrase: range) -> str:
        return self._text[self._morphemes[phrase[0]].start : self._morphemes[phrase[-1]].end] if phrase else ""

    def clause_after(self, at: int) -> range:
        """From `at` to the end of its clause."""
        return range(at, min(self._breaks[bisect_left(self._breaks, at)], at + REACH))

    def clause_before(self, at: int) -> range:
        """From the word before `at`, backwards, to the start of its clause."""
        earlier = bisect_left(self._breaks, at)
        return range(at - 1, max(self._breaks[earlier - 1] if earlier else -1, at - REACH), -1)

    def find(self, forms: Container[str], within: range) -> int | None:
        return next((at for at in within if self.forms[at] in forms), None)

    def is_name(self, phrase: range) -> bool:
        """Whether it has a proper noun, or is a model's number, as in "the 630"."""
        numbered = len(phrase) == 1 and self.tags[phrase.start] == "CD" and self.forms[phrase.start - 1] == "the"
        return numbered or any(self.tags[at] == "NNP" for at in phrase)

    def phrase_after(self, at: int) -> range:
        """The noun phrase that starts at `at`, without its article."""
        forms, tags, limit = self.forms, self.tags, at + REACH
        while at < limit and self._is_determiner(at):
            at += 1
        if tags[at] == "PRP":
            return range(at, at + 1)
        end = at + (forms[at] in DEMONSTRATIVES)
        while end < limit and self._is_modifier(end):
            end += 1
        while end > at and tags[end - 1] not in NOUNS and forms[end - 1] not in STAND_INS:
            end -= 1
        return range(at, end)

    def phrase_before(self, end: int) -> range:
        """The noun phrase that ends just before `end`, without its article."""
        end -= self.forms[end - 1] == "that" and self.tags[end - 2] in NOUNS
        if self.tags[end - 1] == "PRP" or self.forms[end - 1] in STAND_INS:
            return range(end - 1, end)
        if self.tags[end - 1] not in NOUNS:
            return NOTHING
        start = end - 1
        while start > end - REACH and self._is_modifier(start - 1):
            start -= 1
        return range(start - (self.forms[start - 1] in DEMONSTRATIVES and self.tags[start - 1] == "DT"), end)

    def before_article(self, phrase: range) -> int:
        """The position of the word that leads up to a phrase."""
        at = phrase.start - 1
        return at - (self.tags[at] in ("DT", "PRP$"))

    def conjunct_before(self, phrase: range) -> range:
        """X, given Y in "X and Y", if both are names or neither is."""
        link = self.before_article(phrase)
        first = self.phrase_before(link) if phrase and self.forms[link] in ("and", "&") else NOTHING
        is_object = self.tags[self.before_article(first)].startswith(("VB", "TO")) or self.tags[phrase.start] == "PRP"
        return NOTHING if is_object or self.is_name(first) != self.is_name(phrase) else first

    def with_conjuncts(self, phrase: range) -> list[range]:
        """A phrase, and the one that "and" or "or" adds to it."""
        if phrase and self.forms[phrase.stop] in ("and", "or", "&"):
            other = self.phrase_after(phrase.stop + 1)
            alike = other and self.is_name(other) == self.is_name(phrase) and self.tags[other.start] != "JJR"
            if alike and self.tags[other.stop] not in FINITE_VERBS and self.tags[other.start] != "PRP":
                return [phrase, other]
        return [phrase]

    def _is_determiner(self, at: int) -> bool:
        form, tag = self.forms[at], self.tags[at]
        if form in DEMONSTRATIVES:
            return self.forms[at + 1] in ("of", "on", "in", "from", "the")
        return tag in ("DT", "PRP$", "RB", "''") or form in ("of", "on", "in", "from", "with", "most", "what")

    def _is_modifier(self, at: int) -> bool:
        if self.forms[at] == "/":
            return self.tags[at - 1] in NOUNS
        if self.tags[at] in ("VBG", "VBN"):
            return self.tags[at + 1] in NOUNS and (self.tags[at - 1] in MODIFIERS or self.tags[at - 1] == "DT")
        return self.tags[at] in MODIFIERS
