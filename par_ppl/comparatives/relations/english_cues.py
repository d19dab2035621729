"""The words that compare in an English sentence, and which side they prefer."""

from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from par_ppl.comparatives.relations.english_words import NOUNS, Words, word_class
from par_ppl.comparatives.relations.polarity import (
    AFFIRMED,
    DIRECTIONS,
    NEGATED,
    PREFERENCES,
    VALUES,
    word_classes,
    worth,
)
from par_ppl.comparatives.relations.relation import Preference
from par_ppl.tagging.english_tags import HAVE, LINKING, QUANTITIES, word_set

NEGATIONS = word_set("not n't no never nothing none nowhere hardly barely scarcely neither nor without")
GRADED = word_set("JJR RBR JJS RBS")
THAN = word_set("than then")
NO_JUDGEMENT = word_set("earlier later older newer former latter further latest newest oldest")
AS_IDIOMS = word_set("far soon long well")
MULTIPLES = {"twice": "more", "times": "more", "half": "less"}
SHARING = word_set("both neither either two all every")
TAKING = word_set("take takes took taking")
NEUTRAL = word_set("compared compare relative versus vs vs.")
SLIGHT = word_set("little negligible minimal hard difficult")


class Cue(NamedTuple):
    words: range
    kind: str
    """more, less, most, least, as; a class of english_cues.txt; both; or plain, for a word that only judges."""
    quality: int
    """The position of the word that says what there is more or less of."""
    negation: int | None = None


def find_cues(words: Words) -> list[Cue]:
    cues: list[Cue] = []
    listed = _phrases()
    for at, (form, tag) in enumerate(zip(words.forms, words.tags, strict=True)):
        may_compare = tag in GRADED or form in listed or form in ("as", "so", "like")
        if not may_compare or (cues and at in cues[-1].words):
            continue
        if cue := _graded(words, at) or _as_much(words, at) or _listed(words, at):
            cues.append(cue)
    direct = [cue for cue in cues if cue.kind != "against"]
    # "The larger screen" only names a thing, if the sentence has another comparison to make.
    stated = [cue for cue in direct if not _only_names(words, cue)] or direct
    found = stated or [_judgement_near(words, cue) for cue in cues[:1]] or list(islice(_weak(words), 1))
    return [cue._replace(negation=_negation(words, cue)) for cue in found]


def is_unmatched(words: Words, cue: Cue) -> bool:
    """Whether a denial praises what it is compared with: "nothing beats X", "you can't get better than X"."""
    if cue.negation is None or cue.kind not in ("better", "level", "more", "less", "as"):
        return False
    denial = words.forms[cue.negation]
    impossible = words.tags[cue.negation - 1] == "MD" and cue.kind in ("better", "more")
    return impossible or denial in ("nothing", "none", "never")


def _only_names(words: Words, cue: Cue) -> bool:
    start, stop = cue.words.start, cue.words.stop
    return cue.kind == "more" and words.forms[start - 1] in ("the", "my") and words.is_name(words.phrase_after(stop))


def preference(words: Words, cue: Cue, aspect: range) -> Preference:
    unmatched = is_unmatched(words, cue)
    negated = cue.negation is not None and not unmatched
    if cue.kind in AFFIRMED:
        return "better" if unmatched else (NEGATED if negated else AFFIRMED)[cue.kind]
    if cue.kind == "against":
        return "" if words.forms[cue.quality] in NEUTRAL else "different"
    if cue.kind == "both" or (cue.kind == "as" and cue.negation is None) or (negated and cue.kind in ("more", "less")):
        return "equal"
    sign = _worth(words, cue, aspect) * (-1 if cue.kind in ("less", "least") else 1)
    return PREFERENCES[-sign if negated else sign]


def clause_worth(words: Words, clause: range) -> int:
    """Whether a clause praises (1) or blames (-1). With no word that judges, having is better than lacking."""
    sign = next((worth(word_class(words.forms[at]), "") for at in clause if _judges(words, at)), None)
    negated = words.find(NEGATIONS, clause) is not None
    if sign is None:
        sign = int(negated or words.find(HAVE, clause) is not None)
    return -sign if negated else sign


def _worth(words: Words, cue: Cue, aspect: range) -> int:
    form = words.forms[cue.quality]
    quality = "up" if form in QUANTITIES else word_class(form)
    # With no aspect to go by, "costs $50 less" and "takes longer" still say what there is more of.
    near = (*reversed(aspect), *words.clause_before(cue.words.start)[: 0 if aspect else 3])
    if form == "longer" and not aspect[1:] and words.find(TAKING, words.clause_before(cue.quality)[:4]) is not None:
        return -1
    valued = (word_class(words.forms[at]) for at in near)
    # A reviewer's "more" is praise three times in four, so that is the default; "smaller" goes either way.
    default = int(quality not in ("down", "neutral"))
    return worth(quality, next((name for name in valued if name in VALUES), "")) or default


def _graded(words: Words, at: int) -> Cue | None:
    forms, tags = words.forms, words.tags
    form = forms[at]
    if tags[at] not in GRADED or forms[at - 1] == "at":
        return None
    if form in NO_JUDGEMENT and forms[at + 1] not in THAN:
        return None
    if (forms[at - 1], form) in (("no", "longer"), ("or", "more"), ("or", "less")) or forms[at + 2] == "less":
        return None
    superlative = tags[at].endswith("S")
    if form == "most" and tags[at - 1] not in ("DT", "PRP$", "POS", "CC", ","):
        return None  # "most people"
    if form not in QUANTITIES:
        return Cue(range(at, at + 1), "most" if superlative else "more", at)
    quality = at + tags[at].startswith("RB") if at + 1 < words.count else at
    return Cue(range(at, quality + 1), form, quality)


def _as_much(words: Words, at: int) -> Cue | None:
    """As good as, just as good, not so good as, twice as good."""
    forms = words.forms
    if forms[at] not in ("as", "so") or words.tags[at + 1] not in ("JJ", "RB"):
        return None
    closed = "as" in forms[at + 2 : at + 7]
    cue = Cue(range(at, at + 2), MULTIPLES.get(forms[at - 1], "as"), at + 1)
    negated = _negation(words, cue) is not None
    if forms[at] == "so":
        return cue if closed and negated else None
    stressed = negated or forms[at - 1] in ("just", "almost", "nearly", "about", "equally", *MULTIPLES)
    if forms[at + 1] in AS_IDIOMS:
        return cue if forms[at + 1] != "far" and (stressed or (closed and words.tags[at - 1] == "VBZ")) else None
    return cue if (closed or stressed) and "possible" not in forms[at + 2 : at + 4] else None


@cache
def _phrases() -> dict[str, list[tuple[list[str], str]]]:
    """The listed cues, by their first word."""
    phrases: dict[str, list[tuple[list[str], str]]] = {}
    for entry, kind in word_classes("english_cues").items():
        phrase = entry.split("_")
        phrases.setdefault(phrase[0], []).append((phrase, kind))
    return phrases


def _listed(words: Words, at: int) -> Cue | None:
    forms = words.forms
    for phrase, kind in _phrases().get(forms[at], ()):
        if forms[at : at + len(phrase)] == phrase and forms[at + 1] != "time":
            return Cue(range(at, at + len(phrase)), kind, at)
    if forms[at] == "like" and words.tags[at] == "IN":
        likens = forms[at - 1] in LINKING or forms[at - 1] in ("just", "much", "exactly", "lot", "")
        return Cue(range(at, at + 1), "equal", at) if likens else None
    return None


def _judgement_near(words: Words, cue: Cue) -> Cue:
    """In "slow compared to X", the word that carries the comparison is "slow"."""
    other = words.phrase_after(cue.words.stop)
    for at in (*words.clause_before(cue.words.start), *range(other.stop, words.count), *range(cue.words.start)):
        if _judges(words, at):
            return Cue(range(at, at + 1), "plain", at)
    return cue


def _judges(words: Words, at: int) -> bool:
    name, tag = word_class(words.forms[at]), words.tags[at]
    if tag == "RB" and words.tags[at + 1] in ("JJ", "RB"):  # "pretty bad"
        return False
    if name in DIRECTIONS:
        return tag == "JJ" and words.forms[at] not in ("many", "much", "few", "little")
    return name in ("good", "bad") and tag not in NOUNS


def _weak(words: Words) -> Iterator[Cue]:
    """What stands for a cue in a sentence that has none, likeliest first."""
    everywhere = range(words.count)
    judging = [at for at in everywhere if _judges(words, at)]
    for at in everywhere:
        if words.forms[at] not in ("like", "as") or words.tags[at] != "IN" or words.forms[at - 1] == "such":
            continue
        if words.forms[at] == "like" and _judges(words, at - 1):
            yield Cue(range(at - 1, at), "as", at - 1)  # "not heavy like X"
        elif words.is_name(words.phrase_after(at + 1)):
            yield Cue(range(at, at + 1), "level", at)
    for at in everywhere:
        if words.forms[at] in SHARING and (words.forms[at] in ("both", "neither") or words.phrase_after(at + 1)):
            said = next((judgement for judgement in judging if judgement > at), at)
            yield Cue(range(said, said + 1), "both", said)
    for at in judging:
        yield Cue(range(at, at + 1), "plain", at)


def _negation(words: Words, cue: Cue) -> int | None:
    before = words.clause_before(cue.words.start)
    if cue.kind == "different" and (slight := words.find(SLIGHT, before[:5])) is not None:
        return slight if words.tags[cue.quality].startswith("NN") else None
    for at in before[: 4 if cue.kind in ("plain", "most", "least") else 7]:
        if words.forms[at] in NEGATIONS:
            return None if words.forms[at + 1] == "only" else at
        if words.tags[at] in (",", "CC"):
            break
    return None
