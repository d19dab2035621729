"""English relations: what stands on each side of the words that compare."""

from collections.abc import Iterator
from itertools import product

from par_ppl.comparatives.relations.english_cues import CHOOSING, THAN, Cue, find_cues, is_amount
from par_ppl.comparatives.relations.english_preference import clause_worth, is_unmatched, preference
from par_ppl.comparatives.relations.english_words import FINITE_VERBS, NOTHING, REACH, STAND_INS, Words, word_class
from par_ppl.comparatives.relations.polarity import AFFIRMED, PREFERENCE_OF_KIND, contrast
from par_ppl.comparatives.relations.relation import Relation
from par_ppl.tagging.english_tags import BE, DO, HAVE, LINKING, QUANTITIES, word_set
from par_ppl.tagging.morphemes import Sentence

PEOPLE = word_set("i you we he she me us him her")
AGAINST = word_set("compared comparing comparison versus vs vs. over opposed relative unlike instead")
EMPTY_NOUNS = word_set(
    "one ones job choice option thing things way times bit lot something everything anything nothing"
)
AMOUNTS = word_set("amount number level range degree percentage")
INTRODUCERS = {
    "as": word_set("as"),
    "equal": word_set("as to with from"),
    "level": word_set("to with"),
    "different": word_set("from than to"),
    "better": word_set("to from than of upon"),
    "worse": word_set("to from than behind"),
    "more": THAN,
    "less": THAN,
}
CONTRASTING = word_set("but while whereas")
OWNED_BY = word_set("of on from in with for")
LIGHT_VERBS = BE | HAVE | DO | LINKING


def english_relations(text: str, sentence: Sentence, kind: str) -> Iterator[Relation]:
    words = Words(text, sentence)
    cues = find_cues(words, kind)
    if (kind == "implicit" or all(cue.kind == "plain" for cue in cues)) and (relation := _implicit(words)):
        yield relation
        return
    claimed = NOTHING
    for number, cue in enumerate(cues):
        if cue.words.start in claimed:  # "cheaper" only names a thing in "faster than the cheaper one"
            continue
        subject, other, aspect = _parts(words, cue)
        claimed = other
        start = cue.words.start if cue.negation is None else cue.negation - (words.forms[cue.negation] == "n't")
        predicate = words.written(range(max(start, 0), cue.words.stop))
        subjects = [first, subject] if (first := words.conjunct_before(subject)) and first != other else [subject]
        neighbours = [*cues[number + 1 : number + 2], *cues[max(number - 1, 0) : number]]
        for *compared, each_aspect in product(subjects, words.with_conjuncts(other), words.with_conjuncts(aspect)):
            sides = map(words.written, compared)
            preferred = preference(words, cue, each_aspect, neighbours)
            if cue.kind in ("plain", "against") and not (preferred and cue.kind == "against" and kind == "difference"):
                preferred = PREFERENCE_OF_KIND.get(kind, preferred)
            yield Relation._make((*sides, words.written(each_aspect), predicate, preferred))


def _implicit(words: Words) -> Relation | None:
    """Two clauses, each about its own thing: "X is loud, but Y is quiet". The predicate is what is said of X."""
    turn = words.find(CONTRASTING, range(1, words.count))
    if turn is None:
        return None
    sides = []
    for clause in words.clause_before(turn)[::-1], words.clause_after(turn + 1):
        verb = next((at for at in clause if words.tags[at] in FINITE_VERBS), None)
        if verb is None:
            return None
        subject, owner = _subject(words, Cue(range(verb, verb + 1), "plain", verb))
        said = range(verb, clause.stop - (words.tags[clause.stop - 1] == ","))
        sides.append((owner or subject, subject if owner else NOTHING, said))
    (subject, aspect, said), (other, other_aspect, other_said) = sides
    if not subject or not other or words.forms[other.start] in ("it", "they"):
        return None
    parts = map(words.written, (subject, other, aspect or other_aspect, said))
    return Relation._make((*parts, contrast(clause_worth(words, said), clause_worth(words, other_said))))


def _parts(words: Words, cue: Cue) -> tuple[range, range, range]:
    """The subject, the object and the aspect."""
    subject, owner = _subject(words, cue)
    other, aspect = _object(words, cue), _aspect(words, cue)
    between = words.find(("between",), words.clause_after(cue.words.stop)[:5])
    if between is not None:
        first = words.phrase_after(between + 1)
        return first, words.phrase_after(first.stop + 1) if words.forms[first.stop] == "and" else first, aspect
    if aspect and words.forms[aspect[-1]] in EMPTY_NOUNS:
        aspect = NOTHING
    if is_unmatched(words, cue) and other:
        return other, NOTHING, aspect
    if cue.kind in ("most", "least") and aspect and not other and not _is_quality(words, aspect):
        return owner or subject, aspect, NOTHING  # "the best phone" names the group
    if owner:
        subject, aspect = owner, aspect or subject
    elif not aspect and _is_aspect(words, subject, other):
        subject, aspect = NOTHING, subject
    if not subject:
        subject = _name_nearby(words, cue, (other, aspect))
    if not other and subject and (cue.kind == "both" or AFFIRMED.get(cue.kind) in ("equal", "different")):
        subject, other = _pair(words, subject, cue)
    return subject, other, aspect


def _pair(words: Words, subject: range, cue: Cue) -> tuple[range, range]:
    """Both sides, where the subject holds both: "X and Y are alike", "the two are alike"."""
    if first := words.conjunct_before(subject):
        return first, subject
    plural = cue.kind == "both" or words.find(("both", "two", "they", "these"), subject) is not None
    return subject, subject if plural else NOTHING


def _subject(words: Words, cue: Cue) -> tuple[range, range]:
    """The subject of the cue's verb; and what it belongs to, as in "the X of Y" and "Y's X"."""
    forms, tags, start = words.forms, words.tags, cue.words.start
    if forms[start] in CHOOSING or (forms[start].startswith("prefer") and tags[start].startswith("VB")):
        return words.phrase_after(start + 1), NOTHING
    fronted = words.tags[start] == "IN" and words.tags[start - 1] in (".", ",", ":")  # "Unlike X, Y is"
    for at in range(start, min(start + REACH, words.count)) if fronted else range(start, max(start - REACH, 0), -1):
        if tags[at] in FINITE_VERBS or (at == start and tags[at].startswith("VB")):
            end = at
            while end > at - REACH and tags[end - 1] in ("RB", "WDT", ","):
                end -= 1
            if tags[end - 1] == ")":
                end = next((opening for opening in range(end, max(end - REACH, 0), -1) if tags[opening] == "("), end)
            phrase = words.phrase_before(end)
            if phrase and tags[phrase[-1]] == "CD" and not words.is_name(phrase):
                continue
            if phrase:
                return (NOTHING, NOTHING) if forms[phrase.start] in PEOPLE else _with_owner(words, phrase)
    return NOTHING, NOTHING


def _with_owner(words: Words, phrase: range) -> tuple[range, range]:
    for at in phrase[1:-1]:
        if words.tags[at] == "POS":
            return range(at + 1, phrase.stop), range(phrase.start, at)
    link = words.before_article(phrase)
    owned = words.phrase_before(link) if words.tags[link] == "IN" and words.forms[link] != "that" else NOTHING
    if not owned:
        return phrase, NOTHING
    is_owner = words.is_name(phrase) or words.forms[phrase.start] in STAND_INS
    return (owned, phrase) if is_owner and words.forms[link] in OWNED_BY else (owned, NOTHING)


def _is_quality(words: Words, phrase: range) -> bool:
    return word_class(words.forms[phrase[-1]]) in ("wanted", "unwanted")


def _is_aspect(words: Words, subject: range, other: range) -> bool:
    """Whether a grammatical subject is a quality or a part, as in "the screen is better than the X2"."""
    if not subject or words.tags[subject.start] in ("PRP", "DT"):
        return False
    return _is_quality(words, subject) or (not words.is_name(subject) and (not other or words.is_name(other)))


def _name_nearby(words: Words, cue: Cue, taken: tuple[range, ...]) -> range:
    for at in range(cue.words.start - 1, max(cue.words.start - REACH, -1), -1):
        if words.tags[at] == "NNP" and not any(at in phrase for phrase in taken):
            return words.phrase_after(words.phrase_before(at + 1).start)
    for at in words.clause_after(cue.words.stop):
        if words.forms[at] in OWNED_BY and words.is_name(name := words.phrase_after(at + 1)) and name not in taken:
            return name
    return NOTHING


def _object(words: Words, cue: Cue) -> range:
    forms, stop = words.forms, cue.words.stop
    ahead = words.clause_after(stop)
    near = ahead if cue.kind in ("more", "less") else ahead[:6]
    marker = words.find(INTRODUCERS.get(cue.kind, ()), near)
    if marker is None:
        marker = words.find(AGAINST, ahead)
    if marker is None:
        last = words.tags[stop - 1]
        if last in ("IN", "TO") or (cue.kind in ("better", "worse", "equal") and last.startswith("VB")):
            marker = None if forms[stop - 1].startswith(("prefer", "improve", "enhance")) else stop - 1
        elif cue.kind == "against":
            marker = stop - 1
    if marker is None:
        marker = words.find(AGAINST - {"over"}, words.clause_before(cue.words.start))
    if marker is None:
        return NOTHING
    other = words.phrase_after(marker + 1 + (forms[marker + 1] == "to"))
    if other and forms[other.start] in PEOPLE:
        # "than I expected", but "than I got with the X2"
        rest = words.clause_after(other.stop)
        link = words.find(OWNED_BY, rest)
        if link is not None:
            return words.phrase_after(link + 1)
        return range(other.start, next((at for at in rest if words.tags[at][:2] not in ("VB", "MD")), rest.stop))
    if other and words.forms[other.stop] in OWNED_BY and not words.is_name(other):
        owner = words.phrase_after(other.stop + 1)  # "than the screen on the X2"
        return owner if words.is_name(owner) else other
    return other


def _aspect(words: Words, cue: Cue) -> range:
    forms, tags, start, stop = words.forms, words.tags, cue.words.start, cue.words.stop
    if is_amount(forms[stop - 1]) and forms[stop - 1] not in QUANTITIES:  # "half the price", "an increase in noise"
        return words.phrase_after(stop) if tags[stop] != "TO" and forms[stop] != "from" else NOTHING
    takes_object = tags[stop - 1] in ("IN", "TO", "VBZ", "VBP", "VB") or cue.kind == "against"
    while stop < start + REACH and tags[stop] in ("CC", ",") and tags[stop + 1] in ("JJR", "JJS", "RBR", "CC"):
        stop += 2 + (forms[stop + 1] in ("more", "less") and tags[stop + 2] == "JJ")  # "bigger and brighter screen"
    stop = min(stop, words.count)
    if not takes_object and tags[stop] not in ("IN", "DT", "PRP", "PRP$", "RB") and (noun := words.phrase_after(stop)):
        return (forms[noun[-1]] in AMOUNTS and forms[noun.stop] == "of" and words.phrase_after(noun.stop)) or noun
    for at in words.clause_after(stop)[:10]:
        if forms[at : at + 3] == ["in", "terms", "of"]:
            return words.phrase_after(at + 3)
    if forms[stop] in ("in", "at") and not words.is_name(noun := words.phrase_after(stop + 1)):
        return noun
    if forms[stop] == "to" and tags[stop + 1] == "VB":
        return range(stop + 1, stop + 2)
    verb = next((at for at in words.clause_before(start)[:4] if tags[at] != "RB"), -1)
    if tags[verb].startswith("VB") and forms[verb] not in LIGHT_VERBS and tags[stop - 1].startswith("RB"):
        return range(verb, verb + 1)
    if tags[verb] in ("NN", "NNS") and forms[verb] not in EMPTY_NOUNS:  # "has a screen larger than"
        noun = words.phrase_before(verb + 1)
        return NOTHING if words.is_name(noun) else noun
    return NOTHING
