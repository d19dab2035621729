"""The words that compare in an English sentence."""

from collections.abc import Iterator
from functools import cache
from itertools import islice, pairwise
from typing import NamedTuple

from par_ppl.comparatives.relations.english_words import NOUNS, Words, word_class
from par_ppl.comparatives.relations.polarity import DIRECTIONS, word_classes
from par_ppl.tagging.english_tags import LINKING, QUANTITIES, word_set

NEGATIONS = word_set("not n't no never nothing none nowhere hardly barely scarcely neither nor without")
NEGATIONS |= word_set("nobody cannot cant dont doesnt didnt isnt wasnt arent")
UNDENIED = word_set("only doubt question wonder surprise surprising surprisingly")
GRADED = word_set("JJR RBR JJS RBS")
THAN = word_set("than then")
NO_JUDGEMENT = word_set("earlier later older newer former latter further latest newest oldest")
AS_IDIOMS = word_set("far soon long well")
MULTIPLES = {"twice": "more", "times": "more", "double": "more", "triple": "more", "half": "less"}
SHARING = word_set("both neither either all every")
CHOOSING = word_set("choose chose chosen pick picked take buy recommend selected favor favour love")
SLIGHT = word_set("little negligible minimal hard difficult")
LIKENING = word_set("just much exactly lot kinda almost somewhat bit nothing") | {""}
ALSO_NOUNS = word_set("rivals beat beats trails shares wins matches")


class Cue(NamedTuple):
    words: range
    kind: str
    """more, less, most, least, as; a class of english_cues.txt; both; or plain, for a word that only judges."""
    quality: int
    """The position of the word that says what there is more or less of."""
    negation: int | None = None


def find_cues(words: Words, kind: str) -> list[Cue]:
    """`kind` is the sentence's type, if that is known."""
    cues: list[Cue] = []
    openers = _openers()
    for at, (form, tag) in enumerate(zip(words.forms, words.tags, strict=True)):
        may_compare = tag in GRADED or form in openers
        if not may_compare or (cues and at in cues[-1].words):
            continue
        if cue := _listed(words, at) or _graded(words, at) or _as_much(words, at) or _chosen(words, at):
            cues.append(cue)
    # One comparison, though two cues touch: "lags far behind", "nowhere near as good".
    touching = {
        first for first, then in pairwise(cues) if first.kind == "worse" and first.words.stop == then.words.start
    }
    direct = [cue for cue in cues if cue.kind != "against" and cue not in touching]
    # "The larger screen" only names a thing, if the sentence has another comparison to make.
    stated = [cue for cue in direct if not _only_names(words, cue)] or direct
    found = stated or list(islice(_changes(words), 1)) or [_judgement_near(words, cue) for cue in cues[:1]]
    found = found or list(islice(_weak(words, kind), 1))
    return [cue._replace(negation=_negation(words, cue)) for cue in found]


def is_amount(form: str) -> bool:
    """Whether a word says only that there is more or less of something else."""
    return form in QUANTITIES or form in MULTIPLES or _is_change(form)


def _only_names(words: Words, cue: Cue) -> bool:
    start, stop = cue.words.start, cue.words.stop
    return cue.kind == "more" and words.forms[start - 1] in ("the", "my") and words.is_name(words.phrase_after(stop))


def _graded(words: Words, at: int) -> Cue | None:
    forms, tags = words.forms, words.tags
    form = forms[at]
    if tags[at] not in GRADED or forms[at - 1] == "at":
        return None
    if form in NO_JUDGEMENT and forms[at + 1] not in THAN:
        return None
    if (forms[at - 1], form) in (("no", "longer"), ("or", "more"), ("or", "less")) or forms[at + 2] == "less":
        return None
    if forms[at + 1] in ("similar", "alike", "like") and form in ("more", "most"):
        return Cue(range(at, at + 2), "equal", at + 1)
    if form == "more" and forms[at + 1] == "different":
        return Cue(range(at, at + 2), "different", at + 1)
    superlative = tags[at].endswith("S")
    if form == "most" and tags[at - 1] not in ("DT", "PRP$", "POS", "CC", ","):
        return None  # "most people"
    if form not in QUANTITIES:
        return Cue(range(at, at + 1), "most" if superlative else "more", at)
    quality = at + tags[at].startswith("RB") if at + 1 < words.count else at
    return Cue(range(at, quality + 1), form, quality)


def _as_much(words: Words, at: int) -> Cue | None:
    """As good as, just as good, not so good as, twice as good, half the price."""
    forms = words.forms
    if forms[at] in MULTIPLES and forms[at + 1] == "the" and forms[at + 2] != "time":
        return Cue(range(at, at + 1), MULTIPLES[forms[at]], at)
    if forms[at] not in ("as", "so") or words.tags[at + 1] not in ("JJ", "RB"):
        return None
    closed = "as" in forms[at + 2 : at + 7]
    cue = Cue(range(at, at + 2), MULTIPLES.get(forms[at - 1], "as"), at + 1)
    negated = _negation(words, cue) is not None
    if negated and forms[at - 1] == "half":  # "not half as good" is only a stronger "not as good"
        return cue._replace(kind="as")
    if forms[at] == "so":
        return cue if closed and negated else None
    stressed = negated or forms[at - 1] in ("just", "almost", "nearly", "about", "equally", *MULTIPLES)
    if forms[at + 1] in AS_IDIOMS:
        return cue if forms[at + 1] != "far" and (stressed or (closed and words.tags[at - 1] == "VBZ")) else None
    return cue if (closed or stressed) and "possible" not in forms[at + 2 : at + 4] else None


def _chosen(words: Words, at: int) -> Cue | None:
    """I would take X over Y."""
    if words.forms[at] != "over" or words.tags[at + 1] in ("CD", "$") or words.tags[at - 1].startswith("VB"):
        return None
    verb = words.find(CHOOSING, words.clause_before(at)[:7])
    if verb is None or not words.phrase_after(at + 1):
        return None
    # "You can buy it over the phone" chooses nothing.
    chooses = words.forms[verb] not in ("take", "buy") or words.find(("'d", "would"), range(verb - 2, verb)) is not None
    return Cue(range(verb, verb + 1), "better", verb) if chooses else None


def _changes(words: Words) -> Iterator[Cue]:
    """Words for gaining and losing, which are too common to count beside a plainer comparison."""
    listed = word_classes("english_cues")
    return (Cue(range(at, at + 1), listed[form], at) for at, form in enumerate(words.forms) if _is_change(form))


def _is_change(form: str) -> bool:
    return word_classes("english_cues").get(form) in ("more", "less")


@cache
def _phrases() -> dict[str, list[tuple[list[str], str]]]:
    """The listed cues, by their first word, longest first."""
    phrases: dict[str, list[tuple[list[str], str]]] = {}
    for entry, kind in word_classes("english_cues").items():
        if not _is_change(entry):
            phrase = entry.split("_")
            phrases.setdefault(phrase[0], []).append((phrase, kind))
    return {first: sorted(each, key=lambda entry: -len(entry[0])) for first, each in phrases.items()}


@cache
def _openers() -> frozenset[str]:
    return frozenset((*_phrases(), *MULTIPLES, "as", "so", "like", "over"))


def _listed(words: Words, at: int) -> Cue | None:
    forms = words.forms
    for phrase, kind in _phrases().get(forms[at], ()):
        if forms[at : at + len(phrase)] == phrase and forms[at + 1] != "time" and not _is_noun(words, at):
            return Cue(range(at, at + len(phrase)), kind, at)
    if forms[at] == "like" and words.tags[at] == "IN":
        likens = forms[at - 1] in LINKING or forms[at - 1] in LIKENING
        return Cue(range(at, at + 1), "equal", at) if likens else None
    return None


def _is_noun(words: Words, at: int) -> bool:
    """As in "its rivals" and "the beats", which compare nothing."""
    return words.forms[at] in ALSO_NOUNS and (words.tags[at - 1] in ("PRP$", "POS") or words.forms[at - 1] == "the")


def _judgement_near(words: Words, cue: Cue) -> Cue:
    """In "slow compared to X", the word that carries the comparison is "slow"."""
    if words.forms[cue.quality] == "unlike" and words.find((",",), words.clause_after(cue.words.stop)) is not None:
        return cue
    other = words.phrase_after(cue.words.stop)
    for at in (*words.clause_before(cue.words.start), *range(other.stop, words.count), *range(cue.words.start)):
        if judges(words, at):
            return Cue(range(at, at + 1), "plain", at)
    return cue


def judges(words: Words, at: int) -> bool:
    name, tag = word_class(words.forms[at]), words.tags[at]
    if tag == "RB" and words.tags[at + 1] in ("JJ", "RB"):  # "pretty bad"
        return False
    if name in DIRECTIONS:
        return tag == "JJ" and words.forms[at] not in ("many", "much", "few", "little")
    return name in ("good", "bad") and tag not in NOUNS


def _weak(words: Words, kind: str) -> Iterator[Cue]:
    """What stands for a cue in a sentence that has none, likeliest first."""
    everywhere = range(words.count)
    judging = [at for at in everywhere if judges(words, at)]
    for at in everywhere:
        if words.forms[at] not in ("like", "as") or words.tags[at] != "IN" or words.forms[at - 1] == "such":
            continue
        if words.forms[at] == "like" and judges(words, at - 1):
            yield Cue(range(at - 1, at), "as", at - 1)  # "not heavy like X"
        elif words.is_name(words.phrase_after(at + 1)) or _is_one_of_many(words, at):
            yield Cue(range(at, at + 1), "level", at)
    # In a sentence that ranks, only an opening "both" or "all" is about the things compared.
    for at in everywhere[:1] if kind in ("gradable", "superlative", "difference") else everywhere:
        if words.forms[at] in SHARING and (words.forms[at] in ("both", "neither") or words.phrase_after(at + 1)):
            said = next((judgement for judgement in judging if judgement > at), at)
            yield Cue(range(said, said + 1), "both", said)
    for at in judging:
        yield Cue(range(at, at + 1), "plain", at)


def _is_one_of_many(words: Words, at: int) -> bool:
    return words.forms[at] == "like" and words.forms[at + 1] in ("all", "most", "any", "every", "other")


def _negation(words: Words, cue: Cue) -> int | None:
    before = words.clause_before(cue.words.start)
    if cue.kind == "different" and (slight := words.find(SLIGHT, before[:5])) is not None:
        return slight if words.tags[cue.quality].startswith("NN") else None
    if words.forms[cue.words.start] == "more" and cue.kind == "different":  # "could not be more different"
        return None
    if cue.kind in ("more", "less") and _is_presumed(words, cue):
        return None
    for at in before[: 4 if cue.kind in ("plain", "most", "least") else 7]:
        if words.forms[at] in NEGATIONS:
            return None if words.forms[at + 1] in UNDENIED or words.forms[at + 2] in ("doubt", "mention") else at
        if words.tags[at] in (",", "CC"):
            break
    return None


def _is_presumed(words: Words, cue: Cue) -> bool:
    """Whether a denial passes it by: in "I don't need the bigger one", that one is still bigger."""
    start = cue.words.start
    definite = words.forms[start - 1] == "the" or words.tags[start - 1] in ("PRP$", "POS")
    return definite or words.find(("need", "want", "mind"), words.clause_before(start)[:3]) is not None
