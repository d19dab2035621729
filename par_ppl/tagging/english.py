"""English sentences and words, split as the Penn Treebank splits them."""

import re
from collections.abc import Iterable, Iterator

from par_ppl.tagging.english_tags import CLOSED_CLASS, tag_words
from par_ppl.tagging.morphemes import Morpheme, Sentence

TITLES = "mr|mrs|ms|dr|prof|st|mt|vs|cf|approx|esp|incl|e\\.g|i\\.e"
"""Abbreviations that something always follows."""
ABBREVIATIONS = "etc|inc|ltd|corp|jr|sr|ft|oz|lbs?|hrs?|ave|blvd|dept|(?:[a-z]\\.){1,3}[a-z]"
"""Abbreviations whose full stop may end the sentence too."""

TOKEN = re.compile(
    rf"""
    (?:https?://|www\.)[^\s<>"]*[^\s<>".,;:!?)]
    | -[lr][rsc]b-
    | (?:{TITLES}|{ABBREVIATIONS})\.(?!\w) | no\.(?=\ ?\d)
    | '(?:s|re|ve|ll|d|m)\b
    | (?:(?<![\w.])\.(?=\d))? [^\W_]+
      (?: (?: [-'&\u0300-\u036f] | (?<=\d)[.,:](?=\d) | /(?=\d) | \.(?=(?:com|net|org)\b) ) [^\W_]+ )*
    | [.!?…]+ | -+ | `` | '' | \S
    """,
    re.IGNORECASE | re.VERBOSE,
)
CLITIC = re.compile(
    r"(?:n't|'(?:s|re|ve|ll|d|m)|(?<=^can)not)$"
    r"|(?:(?<=^(?:do|ca|wo|is))|(?<=^(?:did|was|are|has|had))|(?<=^(?:does|were|have))|(?<=^[cw]ould))nt$",
    re.IGNORECASE,
)
# One character for one, so that offsets hold.
PLAIN_MARKS = str.maketrans("’‘´ʼ“”–—\u200b\ufeff", "''''\"\"--  ")
FORMS = {"``": '"', "''": '"', "nt": "n't", "…": "...", "-lrb-": "(", "-rrb-": ")"}
FORMS |= {"-lsb-": "[", "-rsb-": "]", "-lcb-": "{", "-rcb-": "}"}
TITLE = re.compile(rf"(?:{TITLES}|no)\.")

type Span = tuple[int, int]


class English:
    """Brill's lexicon, with rules for unknown words and for context."""

    name = "english"
    language = "en"

    def tag(self, texts: Iterable[str], *, split: bool = True) -> Iterator[list[Sentence]]:
        for text in texts:
            plain = text.translate(PLAIN_MARKS)
            spans = _words(plain)
            yield [self._sentence(plain, part) for part in (_sentences(plain, spans) if split else [list(spans)])]

    def _sentence(self, text: str, spans: list[Span]) -> Sentence:
        if not spans:
            return Sentence(0, 0, [])
        written = [text[start:end] for start, end in spans]
        forms = [FORMS.get(lower, lower) for lower in map(str.lower, written)]
        tags = tag_words(written, forms)
        morphemes = [Morpheme(form, tag, *span) for form, tag, span in zip(forms, tags, spans, strict=True)]
        return Sentence(spans[0][0], spans[-1][1], morphemes)


def split_sentences(text: str) -> list[str]:
    """As `English.tag` does, without the tags."""
    plain = text.translate(PLAIN_MARKS)
    return [text[spans[0][0] : spans[-1][1]] for spans in _sentences(plain, _words(plain))]


def _words(text: str) -> Iterator[Span]:
    for match in TOKEN.finditer(text):
        start, end = match.span()
        word = match[0]
        clitic = ("'" in word or word[-1] in "tT") and CLITIC.search(word)
        if clitic and clitic.start():
            yield start, start + clitic.start()
            start += clitic.start()
        yield start, end


def _sentences(text: str, spans: Iterable[Span]) -> Iterator[list[Span]]:
    sentence: list[Span] = []
    last = ""  # the last token, not counting quotes and brackets that close after it
    has_word = False
    for start, end in spans:
        token = text[start:end]
        gap = text[sentence[-1][1] : start] if sentence else ""
        closes = token in (")", "]", "''") or (token in ('"', "'") and not gap)
        if has_word and not closes and _starts_sentence(text, sentence, last, gap, token):
            yield sentence
            sentence, has_word = [], False
        sentence.append((start, end))
        # A list's number, as in "1. Cheap", is no sentence.
        has_word = has_word or (token[-1].isalnum() and not token.isdigit())
        if not closes:
            last = token
    if sentence:
        yield sentence


def _starts_sentence(text: str, sentence: list[Span], last: str, gap: str, token: str) -> bool:
    if "\n" in gap or "\r" in gap:
        wrapped = len(gap.splitlines(keepends=True)) - (gap[-1] not in "\r\n") == 1 and token[0].islower()
        if not wrapped:
            return True
    if last[-1] not in ".!?…" or token[0] in ".!?…,;:":
        return False
    capital = token[0].isupper()
    opens = capital and token.lower() in CLOSED_CLASS
    if last[0].isalpha():
        return opens and not TITLE.fullmatch(last.lower())
    if last.startswith(("..", "…")):
        return capital and token != "I"
    if text[sentence[-1][0]] in ")]\"'":
        return not token[0].islower()
    before = text[slice(*sentence[-2])]
    if last == "." and len(before) == 1 and before.isupper() and before != "I":
        return opens  # or else it was an initial
    return bool(gap) or token[0].isalpha()
