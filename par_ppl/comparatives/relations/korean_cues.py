"""The predicates that compare in a Korean sentence, and which side they prefer."""

from collections.abc import Iterator
from typing import NamedTuple

from par_ppl.comparatives.relations.korean_words import Word, noun_class, stem_class
from par_ppl.comparatives.relations.polarity import AFFIRMED, DIRECTIONS, NEGATED, PREFERENCES, worth
from par_ppl.comparatives.relations.relation import Preference

DEGREES = {"덜": "less"} | dict.fromkeys(("더", "더욱", "좀더", "훨씬", "훨", "한결", "한층", "더더욱"), "more")
DEGREES |= dict.fromkeys(("가장", "제일", "젤"), "most")
WITH = ("와", "과", "랑", "이랑", "하고")
COMPARING = ("비하", "비교하", "비교", "견주", "대비")
ADDING = ("고", "며", "으며", "면서", "으면서")
CONTRASTING = ("ㄴ데", "는데", "은데", "던데", "인데", "지만", "나", "으나", "라면")
HOPES = ("기대", "기대치", "소문", "명성", "평점")
RANKING = ("못지않", "버금가", "능가하", "맞먹", "뛰어넘", "추월하", "못미치", "못따라가", "못따라오", "뺨치", "저리가")
LIGHT_NOUNS = ("것", "거", "게", "건", "곳", "데", "바", "수", "편", "듯", "터", "텐")


class Cue(NamedTuple):
    kind: str
    """more, less, most, as, like, unlike, rather, or a class of korean_cues.txt."""
    predicate: int
    standard: int | None
    """The noun that names the other side."""
    degree: int | None
    """The adverb that grades the predicate."""
    clause: int
    """Where the predicate's clause starts."""


def find_cues(words: list[Word]) -> Iterator[Cue]:
    """One pass, in which a standard (X보다) and a degree (더) wait for their predicate."""
    kind, standard, degree, clause, carried = "", None, None, 0, False
    skipped = -1
    for at, word in enumerate(words):
        if at == skipped:
            continue
        marked = _standard(words, at)
        # After 보다 or 가장, 와 is only "and".
        if marked and not (marked[0] == "with" and kind in ("more", "most") and not carried):
            kind, two_words = marked
            standard, degree, carried, skipped = at, None, False, at + two_words
        elif word.stem in DEGREES and not word.is_predicate and not _follows(words, at, "이상"):
            kind, degree, carried = DEGREES[word.stem], at, False
        elif word.particle in ("은", "는") and carried and not noun_class(word.stem):
            kind, standard, carried = "", None, False
        elif (listed := _listed(words, at, kind)) or (kind not in ("", "with", "among") and _is_head(words, at)):
            if not carried or listed or _compares_again(words, at, clause):
                yield Cue(listed if listed and kind != "most" else kind, at, standard, degree, clause)
            # "X보다 싸고 가볍다" compares twice.
            carried = word.ending in ADDING + CONTRASTING and kind in ("more", "less", "with")
            kind, standard = (kind.replace("less", "more"), standard) if carried else ("", None)
            degree, clause = None, at + 1
        elif ends_clause(word):
            clause = at + 1
            if kind == "with":
                kind, standard = "", None


def _compares_again(words: list[Word], at: int, clause: int) -> bool:
    """Whether a second predicate shares the first one's standard. After "but", it needs an aspect of its own."""
    goes_on = words[clause - 1].ending in ADDING or any(noun_class(word.stem) for word in words[clause:at])
    return goes_on and bool(predicate_worth(words, at, range(at - 1, at)))


def ends_clause(word: Word) -> bool:
    return word.is_predicate and not word.modifies and word.ending not in ("게", "기", "어", "아")


def _follows(words: list[Word], at: int, *stems: str) -> bool:
    return at + 1 < len(words) and words[at + 1].stem in stems


def _standard(words: list[Word], at: int) -> tuple[str, bool] | None:
    """The kind of comparison that a word is the other side of, and whether the next word is what says so."""
    word = words[at]
    particle = word.particle
    if word.ending in ("라기", "다기") and particle.startswith(("보다", "보단")):
        return "rather", False  # X라기보다 Y renames a thing, and ranks nothing
    if word.stem in ("무엇", "뭐") or word.role == "adverb":
        return None
    if "보다" in particle or "보단" in particle or (particle in ("만", "만도") and _follows(words, at, "못하", "못")):
        return "more", False
    if "만큼" in particle or "처럼" in particle:
        return "as" if "만큼" in particle else "like", False
    if word.role != "noun":
        return None
    if particle == "만" and _follows(words, at, "하") and words[at + 1].modifies:
        return "as", False  # X만 한 게 없다
    if _follows(words, at, *COMPARING):
        return "more", True
    if _follows(words, at, "만큼", "보다"):
        return "as" if words[at + 1].stem == "만큼" else "more", True
    if _follows(words, at, "중", "가운데"):
        return "among", True
    if particle.startswith(WITH):
        unlike = _follows(words, at, "달리") or (_follows(words, at, "다르") and words[at + 1].ending == "게")
        return ("unlike", True) if unlike else ("with", False)
    likened = not particle and word.stem not in LIGHT_NOUNS and _follows(words, at, "같")
    return ("with", False) if likened or _follows(words, at, *RANKING) else None


def _listed(words: list[Word], at: int, kind: str) -> str:
    """The class of a word that compares by itself, unless it has another of its senses here."""
    word = words[at]
    listed = stem_class(word.stem, "korean_cues")
    if word.stem == "같이":  # or else it is "together"
        return listed if kind == "with" and not words[at - 1].particle else ""
    if listed and word.stem.endswith("만하"):  # 이만한 게 없다, but not 이만하면 됐다
        return listed if denial_after(words, at) is not None else ""
    if word.stem == "같" and kind != "with":
        guesses = at > 0 and (words[at - 1].stem in LIGHT_NOUNS or word.modifies)
        return "" if guesses else listed
    if word.stem in ("다르", "틀리", "반대") and kind != "with" and (word.modifies or not word.is_predicate):
        return ""  # 다른 제품 is "another product"
    return listed


def _is_head(words: list[Word], at: int) -> bool:
    """Whether a word is the predicate that a comparison is waiting for."""
    word = words[at]
    if not word.is_predicate:
        judges = word.pause and not word.particle and stem_class(word.stem) in ("good", "bad")
        return judges or at + 1 == len(words)
    if word.ending == "기" or word.stem == "같":
        return False
    if word.modifies and denial_after(words, at) is not None:
        return True
    if predicate_class(words, at) or ends_clause(word):
        return True
    return not any(later.is_predicate and later.stem != "같" for later in words[at + 1 : at + 5])


def predicate_class(words: list[Word], at: int) -> str:
    """A predicate's polarity class, which the word before it may give: 잘 된다, 마음에 든다."""
    stem, before = words[at].stem, words[at - 1] if at else None
    if stem.endswith(("있", "없")) and (sign := worth(stem_class(stem[-1]), noun_class(stem[:-1]))):
        return "good" if sign > 0 else "bad"
    own = stem_class(stem)
    if stem == "가깝" and any(word.particle == "에" for word in words[max(at - 2, 0) : at]):
        return ""  # 빵에 가깝다 is "more like bread"
    if before and own not in ("good", "bad"):
        if before.role == "adverb" or before.ending == "게":
            own = stem_class(before.stem) or own
        own = stem_class(before.stem + before.particle + stem) or own
    return own if own in ("good", "bad") or own in DIRECTIONS else ""


def is_denied(words: list[Word], at: int) -> bool:
    """By 안 or 못 before it, by 지 않다, or by 없다 or 아니다 after it, as in 차이가 없다 and 나은 게 없다."""
    word = words[at]
    adverb = at > 0 and words[at - 1].stem == "안" and words[at - 1].role == "adverb"
    return adverb ^ word.denied ^ (denial_after(words, at) is not None)


def _is_match(word: Word) -> bool:
    """The verb of X만 한 Y, "a Y to match X"."""
    return word.stem == "하" or (word.stem.endswith("만하") and bool(stem_class(word.stem, "korean_cues")))


def denial_after(words: list[Word], at: int) -> int | None:
    word = words[at]
    if word.particle in ("의", "로"):  # 최고의 영화 놓치지 마세요
        return None
    if word.is_predicate and not (word.modifies and (_is_match(word) or _follows(words, at, *LIGHT_NOUNS))):
        return None
    for later in range(at + 1, min(at + 4, len(words))):
        if words[later].is_predicate:
            unfelt = word.role == "noun" and (is_denied(words, later) or words[later - 1].stem == "못")
            denies = unfelt or words[later].stem in ("없", "아니", "모르")
            return later if denies else None
    return None


def predicate_worth(words: list[Word], at: int, aspect: range) -> int:
    """Whether a predicate, as it stands, praises (1) or blames (-1)."""
    valued = noun_class(words[aspect[-1]].stem) if aspect else ""
    sign = worth(predicate_class(words, at), valued)
    if not sign and words[at].stem == "떨어지":
        sign = -1  # said of anything but a cost, it is "falls short"
    return -sign if is_denied(words, at) else sign


def _is_incomparable(words: list[Word], cue: Cue) -> bool:
    """X와는 비교가 안 된다 leaves open which side is ahead."""
    return any(word.stem in COMPARING[1:3] for word in words[max(cue.predicate - 2, 0) : cue.predicate])


def _is_wished(words: list[Word], at: int) -> bool:
    """Whether the thing falls short of what the predicate describes: 더 컸으면, 더 크면 좋겠다, 더 좋았을 텐데."""
    at += words[at].ending == "게" and at + 1 < len(words)
    word = words[at]
    if word.ending in ("면", "으면", "더라면"):
        return word.past or _follows(words, at, "좋", "하", "싶")
    return word.modifies and _follows(words, at, "터", "텐데")


def preference(words: list[Word], cue: Cue, aspect: range) -> Preference:
    denied = is_denied(words, cue.predicate)
    if cue.kind == "better" and _is_match(words[cue.predicate]):
        return "better"
    if cue.kind in AFFIRMED:
        return (NEGATED if denied else AFFIRMED)[cue.kind]
    sign = predicate_worth(words, cue.predicate, aspect)
    stem = words[cue.predicate].stem
    if cue.kind == "rather" or ((stem in ("없", "불가") or (stem == "되" and denied)) and _is_incomparable(words, cue)):
        return "different"
    if cue.kind == "as" and (stem == "아니" or (denied and not predicate_class(words, cue.predicate))):
        return "worse" if stem == "아니" or cue.standard is None or words[cue.standard].stem in HOPES else ""
    if cue.kind in ("as", "like") and not denied:
        return "equal"
    if cue.kind in ("more", "less") and cue.standard is None and _is_wished(words, cue.predicate):
        return "worse"
    if cue.kind in ("unlike", "like"):
        return PREFERENCES[sign] or "different"
    return PREFERENCES[-sign if cue.kind == "less" else sign]
