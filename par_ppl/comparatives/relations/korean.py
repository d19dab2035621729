"""Korean relations: which nouns around a comparing predicate are its subject, object and aspect."""

from collections.abc import Iterator

from par_ppl.comparatives.relations.korean_cues import (
    CONTRASTING,
    LIGHT_NOUNS,
    WITH,
    Cue,
    denial_after,
    ends_clause,
    find_cues,
    predicate_class,
    predicate_worth,
    preference,
)
from par_ppl.comparatives.relations.korean_words import (
    SPEAKERS,
    Word,
    korean_words,
    noun_class,
    noun_phrase,
    stem_class,
    written,
)
from par_ppl.comparatives.relations.polarity import PREFERENCE_OF_KIND, PREFERENCES, contrast
from par_ppl.comparatives.relations.relation import Relation
from par_ppl.tagging.morphemes import Sentence

NOTHING = range(0)
SUBJECT_PARTICLES = ("이", "가", "은", "는", "도", "ㄴ")
EXPECTATIONS = ("생각", "예상", "기대", "사진")


def korean_relations(text: str, sentence: Sentence, kind: str) -> Iterator[Relation]:
    words = korean_words(sentence)
    cues = list(find_cues(words))
    ranks = kind in ("gradable", "superlative")
    if ranks:  # a likeness beside a ranking is mostly a figure of speech: 최고의 퍼즐 같은 이야기
        cues = [cue for cue in cues if cue.kind not in ("like", "equal")] or cues
    if (kind == "implicit" or not (cues or ranks)) and (relation := _implicit(text, words)):
        yield relation
        return
    subject, standard = NOTHING, None
    for cue in cues:
        carried = subject if cue.standard is not None and cue.standard == standard else NOTHING
        subject, other, aspect = _parts(words, cue)
        subject, standard = subject or carried, cue.standard
        preferred = preference(words, cue, aspect)
        if _is_unmatched(words, cue):
            subject, other, preferred = other, NOTHING, PREFERENCES[-predicate_worth(words, cue.predicate, aspect) or 1]
        if cue.kind in ("as", "like", "unlike"):
            preferred = preferred or PREFERENCE_OF_KIND.get(kind, "")
        nouns = (written(text, words, phrase) for phrase in (subject, other, aspect))
        yield Relation._make((*nouns, _predicate(text, words, cue.predicate, cue.degree), preferred))


def _is_unmatched(words: list[Word], cue: Cue) -> bool:
    """Whether nothing is said to reach the standard: X만큼 좋은 게 없다."""
    denial = denial_after(words, cue.predicate)
    absent = denial is not None and words[denial].stem == "없" and words[cue.predicate].stem != "손색"
    return absent and cue.kind in ("as", "more", "better") and cue.standard is not None


def _predicate(text: str, words: list[Word], at: int, degree: int | None) -> str:
    """A predicate with its adverbs and its denial."""
    start = at if degree is None or degree < at - 3 else degree
    if at and (
        words[at - 1].stem in ("안", "마음", "맘")
        or (words[at - 1].role == "adverb" and stem_class(words[at - 1].stem))
    ):
        start = min(start, at - 1)
    if any(word.particle in SUBJECT_PARTICLES for word in words[start:at]):
        start = at
    return text[words[start].start : words[denial_after(words, at) or at].end]


def _parts(words: list[Word], cue: Cue) -> tuple[range, range, range]:
    """The subject, the object and the aspect."""
    other = NOTHING if cue.standard is None else noun_phrase(words, cue.standard)
    if other and other.start and words[other.start - 1].particle in WITH:
        other = range(noun_phrase(words, other.start - 1).start, other.stop)  # A와 B 중에서
    nouns = []
    if other[1:] and noun_class(words[other.start].stem) and words[other[-1]].stem in EXPECTATIONS:
        nouns, other = [other[:1]], other[1:]  # a subject that has lost its particle: 배송 생각보다 빨라요
    clause = [at for at in range(cue.clause, cue.predicate) if at not in other]
    nouns += [noun_phrase(words, at) for at in clause if _is_argument(words, at)]
    nouns = [range(max(noun.start, other.stop), noun.stop) if noun.stop > other.stop else noun for noun in nouns]
    described = _described(words, cue.predicate)
    if (
        described
        and cue.kind in ("most", "better", "worse")
        and not other
        and not noun_class(words[described[-1]].stem)
    ):
        other = described  # 최고의 영화 names the group
    elif described and cue.kind != "most" and (not nouns or noun_class(words[described[-1]].stem)):
        nouns.append(described)
    subject, aspect = _subject_and_aspect(words, nouns)
    if not aspect and cue.predicate and words[cue.predicate - 1].ending == "기":
        aspect = range(cue.predicate - 1, cue.predicate)  # 쓰기 편하다
    paired = other and subject and subject.start == other.stop and words[subject[-1]].particle in ("은", "는")
    if paired and cue.kind in ("equal", "different"):
        subject, other = other, subject  # A와 B는 비슷하다
    return subject, other, aspect


def _is_argument(words: list[Word], at: int) -> bool:
    word = words[at]
    if word.role != "noun" or word.stem in SPEAKERS or word.stem == "비교":
        return False
    if word.particle:
        return word.particle in SUBJECT_PARTICLES
    respect = words[at + 1].stem in ("면", "측면")  # 가격 면에서
    return respect or (bool(noun_class(word.stem)) and words[at + 1].role in ("verb", "adverb"))


def _described(words: list[Word], at: int) -> range:
    """The noun that a predicate stands before: 전작보다 나은 속편."""
    if not (words[at].modifies or (words[at].role == "noun" and words[at].particle in ("", "의"))):
        return NOTHING
    end = at + 1
    while (
        end < min(at + 4, len(words)) and words[end].role in ("noun", "copula") and words[end].stem not in LIGHT_NOUNS
    ):
        end += 1
        if words[end - 1].particle or words[end - 1].pause or words[end - 1].role == "copula":
            break
    return range(at + 1, end)


def _subject_and_aspect(words: list[Word], nouns: list[range]) -> tuple[range, range]:
    """Of two nouns the later is the aspect (A는 배터리가); one alone may be either, or both (A의 배터리는)."""
    if not nouns:
        return NOTHING, NOTHING
    last = nouns[-1]
    if len(nouns) > 1:
        is_reversed = noun_class(words[nouns[-2][-1]].stem) and not noun_class(words[last[-1]].stem)
        is_reversed = is_reversed or words[last[-1]].stem in ("이쪽", "여기", "이것", "이거")
        return (last, nouns[-2]) if is_reversed else (nouns[-2], last)  # 화질은 A가 낫다
    for at in last[:-1]:
        if words[at].particle == "의":
            return range(last.start, at + 1), range(at + 1, last.stop)
    return (NOTHING, last) if noun_class(words[last[-1]].stem) else (last, NOTHING)


def _implicit(text: str, words: list[Word]) -> Relation | None:
    """Two clauses, each about its own thing: A는 국산인데 B는 수입산이다."""
    turn = next((at for at in range(len(words) - 1) if _turns(words, at)), None)
    if turn is None:
        return None
    rest = range(turn + 1, len(words))
    end = next((at for at in rest if ends_clause(words[at]) and predicate_class(words, at)), rest[-1])
    subject, aspect = _topic(words, range(turn))
    other, other_aspect = _topic(words, range(turn + 1, end))
    if not subject and not other:
        return None
    aspect = aspect or other_aspect
    preferred = contrast(predicate_worth(words, turn, aspect), predicate_worth(words, end, aspect))
    nouns = (written(text, words, phrase) for phrase in (subject, other, aspect))
    return Relation._make((*nouns, _predicate(text, words, turn, None), preferred))


def _turns(words: list[Word], at: int) -> bool:
    word = words[at]
    return word.is_predicate and (word.ending in CONTRASTING or words[at + 1].stem in ("반면", "데"))


def _topic(words: list[Word], clause: range) -> tuple[range, range]:
    """What a clause is about, and in which respect. A time or a place counts: 예전에는, 여기서는."""
    marked = [at for at in clause if _is_argument(words, at) or words[at].particle in ("에는", "에서는", "엔")]
    return _subject_and_aspect(
        words, [range(max(noun_phrase(words, at).start, clause.start), at + 1) for at in marked[:2]]
    )
