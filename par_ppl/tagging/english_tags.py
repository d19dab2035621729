"""Penn tags: a word's commonest tag, or a guess from its shape, corrected by its neighbours."""

from collections.abc import Iterator
from functools import cache
from importlib.metadata import distribution
from pathlib import Path


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _by_word(**words_by_tag: str) -> dict[str, str]:
    return {word: tag.replace("_", "$") for tag, words in words_by_tag.items() for word in words.split()}


CLOSED_CLASS = _by_word(
    DT="a an the this these those each every some any no another both all either neither",
    PRP="i you he she it we they me him us them mine yours ours theirs itself myself themselves",
    PRP_="my your his her its our their",
    IN="about above across after against among amongst as at because before behind below between by despite during "
    "for from if in into like of on over per since than that though although through under unless unlike until "
    "versus vs vs. whereas whether while with within without",
    CC="and or but nor &",
    TO="to",
    MD="can ca could may might must shall should will wo would 'll 'd",
    RB="not n't never very too so also just only even quite rather however then now here",
    EX="there",
    WDT="which",
    WP="who what",
    WRB="when where why how",
    VBZ="is has does",
    VBP="am are have do 'm 're 've",
    VBD="was were had did",
)
# The lexicon comes from newspapers and tweets; reviews use these words otherwise.
CORRECTIONS = _by_word(
    JJR="faster longer smoother crisper sooner",
    JJ="ok okay fine pricey compact",
    NN="zoom fit display download upgrade setup app stay finish airconditioner freshwater reseller",
    VB="love hate",
) | {"'s": "POS"}
MARKS = {",": ",", '"': "''", "`": "``", "#": "#", "%": "NN"} | dict.fromkeys("$£€", "$")
MARKS |= dict.fromkeys("([{", "(") | dict.fromkeys(")]}", ")") | dict.fromkeys(";:-", ":") | dict.fromkeys(".!?", ".")
SUFFIXES = {
    "RB": ("ly",),
    "VBG": ("ing",),
    "VBN": ("ed",),
    "JJ": ("able", "ible", "ful", "ous", "ive", "ish", "less", "ic", "al", "esque", "like"),
    "NN": ("ss", "us"),
    "NNS": ("s",),
}
BE = word_set("be am is are was were been being 's 're 'm")
HAVE = word_set("have has had having 've")
DO = word_set("do does did")
LINKING = BE | word_set(
    "seem seems seemed look looks looked feel feels felt sound sounds sounded taste tastes tasted get gets"
)
SUBJECTS = word_set("i you we they")
SINGULAR_SUBJECTS = word_set("he she it which who")
QUANTITIES = word_set("more less most least")
ADVERB_OF = {"JJR": "RBR", "JJS": "RBS"}


@cache
def lexicon() -> dict[str, str]:
    """Each lower-case word's commonest tag, from Brill's (1992) lexicon as TextBlob ships it."""
    # Importing TextBlob would import NLTK, which takes seconds.
    path = Path(str(distribution("textblob").locate_file("textblob/en/en-lexicon.txt")))
    tags: dict[str, str] = {}
    for line in path.read_text(encoding="utf-8").splitlines():
        word, _, tag = line.partition(" ")
        tag = tag.partition("|")[0]
        if not word[:1].isalpha():
            continue
        if word.islower():
            tags[word] = tag
        else:
            tags.setdefault(word.lower(), tag)
    return tags | CORRECTIONS | CLOSED_CLASS


def tag_words(written: list[str], forms: list[str]) -> list[str]:
    """A tag for each word of one sentence, given as written and in lower case."""
    known = lexicon()
    tags = [known.get(form) or _guess(form) for form in forms]
    # Two empty words at the end, which negative indices reach too, spare the rules any bounds checks.
    forms, tags = [*forms, "", ""], [*tags, "", ""]
    head = -1  # the last word that is no adverb
    for at, word in enumerate(written):
        tags[at] = _in_context(forms, tags, at, head)
        if word.istitle() and word[0].isupper() and tags[at] in ("NN", "NNS") and tags[at - 1] not in ("", ".", ":"):
            tags[at] = "NNP"
        if tags[at] != "RB":
            head = at
    return tags[:-2]


def stems(form: str, suffix: str) -> Iterator[str]:
    """What `form` may be without `suffix`: big from bigger, nice from nicer, tasty from tastier."""
    stem = form.removesuffix(suffix)
    if stem != form and len(stem) > 2:
        yield from (stem, stem + "e")
        if stem[-1] == stem[-2]:
            yield stem[:-1]
        if stem[-1] == "i":
            yield stem[:-1] + "y"


def _is_graded(form: str, suffix: str) -> bool:
    return any(lexicon().get(stem) == "JJ" for stem in stems(form, suffix))


def _can_be_verb(form: str) -> bool:
    known = lexicon()
    return any(known.get(stem + "ing") == "VBG" or known.get(stem + "ed") in ("VBD", "VBN") for stem in _roots(form))


def _roots(form: str) -> tuple[str, ...]:
    stem = form if form.endswith("ss") else form.removesuffix("s")
    return stem, stem.removesuffix("e"), stem + stem[-1:]


def _guess(form: str) -> str:
    if not any(map(str.isalnum, form)):
        return ":" if form.startswith("..") else MARKS.get(form[0], "SYM")
    if any(map(str.isdigit, form)):
        return "NNP" if any(map(str.isalpha, form)) else "CD"
    if "-" in form:
        last = lexicon().get(form.rpartition("-")[2])
        return last if last in ("NN", "NNS", "JJR", "JJS") else "JJ"
    if form.endswith("ier") or _is_graded(form, "er"):
        return "JJR"
    if form.endswith("iest") or _is_graded(form, "est"):
        return "JJS"
    if form.endswith("y") and any(lexicon().get(stem) == "NN" for stem in stems(form, "y")):
        return "JJ"
    return next((tag for tag, suffixes in SUFFIXES.items() if form.endswith(suffixes)), "NN")


def _in_context(forms: list[str], tags: list[str], at: int, head: int) -> str:
    """The tag of word `at`, given final tags to its left and first guesses to its right."""
    form, tag, after = forms[at], tags[at], tags[at + 1]
    if form == "'s":
        return "VBZ" if tags[at - 1] in ("PRP", "EX", "WP", "WRB", "DT") or forms[at - 1] == "here" else "POS"
    if form == "'":
        return "POS" if forms[at - 1].endswith("s") else "''"
    if form == "that":
        if after.startswith(("VB", "MD")) or forms[at + 1] == "'s":
            return "WDT" if tags[at - 1].startswith("NN") else "DT"
        return "DT" if tags[at - 1] in ("", "IN", "TO") or after in ("", ".", ",") else "IN"
    if form == "as":
        return "RB" if after in ("JJ", "RB") and "as" in forms[at + 2 : at + 6] else "IN"
    if form in ("much", "way", "far") and after in ("JJR", "RBR") and tags[at - 1] != "DT":
        return "RB"
    if form == "like":
        return _as_verb(forms, tags, at, head) or tag
    if tag in ("JJR", "JJS", "RBR", "RBS"):
        return _degree(forms, tags, at, head)
    if forms[at + 1] == "than" and form.endswith("er") and form not in ("other", "rather") and _is_graded(form, "er"):
        return "JJR"
    if tag in ("NN", "NNS"):
        verb = _as_verb(forms, tags, at, head)
        return verb if verb and _can_be_verb(form) else tag
    if tag.startswith("VB"):
        return _verb(forms, tags, at, head)
    return tag


def _degree(forms: list[str], tags: list[str], at: int, head: int) -> str:
    """Whether a comparative or superlative is an adjective or an adverb."""
    adjective, after = "JJ" + tags[at][-1], tags[at + 1]
    if forms[at] in QUANTITIES and after in ("JJ", "RB", "VBN"):
        return ADVERB_OF[adjective]
    if after.startswith(("NN", "JJ")):
        return adjective
    follows_verb = tags[head].startswith("VB") and forms[head] not in LINKING and forms[at] not in QUANTITIES
    return ADVERB_OF[adjective] if follows_verb or forms[at - 1] == "no" else adjective


def _as_verb(forms: list[str], tags: list[str], at: int, head: int) -> str:
    """The verb's tag that the neighbours call for, if they call for a verb."""
    after = tags[at + 1]
    takes_object = after in ("DT", "PRP$", "PRP") and forms[at + 1] not in SUBJECTS
    if tags[at] == "NNS":
        if forms[head] in SINGULAR_SUBJECTS or forms[head] in ("this", "that"):
            return "VBZ"
        complement = takes_object or after in ("JJ", "JJR", "RBR") or forms[at + 1] in ("well", "much", "as")
        return "VBZ" if tags[head] in ("NN", "NNP", "CD") and complement and forms[at] != "times" else ""
    if tags[head] == "MD" or (forms[head] in DO and head < at - 1):
        return "VB"
    if tags[head] == "TO" and tags[head - 1] != "VBN" and not after.startswith("NN"):
        return "VB"
    return "VBP" if forms[head] in SUBJECTS else ""


def _verb(forms: list[str], tags: list[str], at: int, head: int) -> str:
    """A word that is most often a verb: which form of it, or else a noun or an adjective."""
    form, tag = forms[at], tags[at]
    auxiliary = form in BE or form in HAVE or form in DO
    modified = tags[at - 1] in ("PRP$", "POS", "JJ", "JJS") or forms[at - 1] in ("a", "an", "the")
    if modified and not auxiliary:
        return "JJ" if tag in ("VBD", "VBN") else "NNS" if tag == "VBZ" else "NN"
    if tag in ("VB", "VBP"):
        if tags[head] in ("MD", "TO") or forms[head] in DO:
            return "VB"
        if tags[at - 1] in ("IN", "NN", "JJR") and not auxiliary:
            return "NN"
        return "VBP" if tags[head] in ("PRP", "NNS") else tag
    if tag in ("VBD", "VBN"):
        if forms[head] in BE or forms[head] in HAVE:
            return "VBN"
        return "VBD" if tags[head] == "PRP" else tag
    return tag
