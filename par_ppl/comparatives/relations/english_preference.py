"""Which side an English comparison prefers."""

from par_ppl.comparatives.relations.english_cues import NEGATIONS, Cue, is_amount, judges
from par_ppl.comparatives.relations.english_words import NOTHING, Words, word_class
from par_ppl.comparatives.relations.polarity import AFFIRMED, NEGATED, PREFERENCES, VALUES, worth
from par_ppl.comparatives.relations.relation import Preference
from par_ppl.tagging.english_tags import HAVE, word_set

TAKING = word_set("take takes took taking")
SELLING = word_set("sell sells sold selling retails buy bought")
NEUTRAL = word_set("compared compare comparing relative versus vs vs.")
FINDING = word_set("found find seen tasted heard met imagine think ask asked")
WISHING = word_set("wish wished hoping hoped")
PROVIDING = HAVE | word_set("offer offers include includes provide provides support supports allow allows lets can ca")
LISTING = word_set("and , &")


def is_unmatched(words: Words, cue: Cue) -> bool:
    """Whether a denial praises what it is compared with: "nothing beats X", "you can't get better than X"."""
    if cue.negation is None or cue.kind not in ("better", "level", "more", "less", "as"):
        return False
    denial, between = words.forms[cue.negation], range(cue.negation + 1, cue.words.start)
    if denial in ("nothing", "nobody", "none", "never"):
        return True
    if denial == "no" and words.tags[cue.negation - 2] == "EX":  # "there is no better drill"
        return cue.kind == "more" and not between
    if denial == "no":  # "no other phone comes close", but "no better" and "no big improvement"
        return (
            cue.negation == words.clause_before(cue.words.start)[-1]
            and words.tags[cue.negation + 1] != "RB"
            and any(words.tags[at][:2] in ("VB", "MD") for at in (*between, cue.words.start))
        )
    impossible = words.tags[cue.negation - 1] == "MD" or denial in ("cant", "cannot")
    unfound = cue.kind == "more" and words.find(FINDING, between) is not None
    return unfound or (impossible and cue.kind in ("better", "more") and words.forms[cue.negation + 1] != "say")


def preference(words: Words, cue: Cue, aspect: range, neighbours: list[Cue]) -> Preference:
    """`neighbours` are the cues on either side of this one."""
    unmatched = is_unmatched(words, cue)
    negated = cue.negation is not None and not unmatched
    if words.forms[cue.quality] == "same" and negated and _value(words, aspect) == "wanted":
        return "worse"  # "not the same quality"
    if cue.kind in AFFIRMED:
        return "better" if unmatched else (NEGATED if negated else AFFIRMED)[cue.kind]
    if cue.kind == "against":
        return _against(words, cue)
    if cue.kind == "both" or (cue.kind == "as" and cue.negation is None) or (negated and cue.kind in ("more", "less")):
        return "equal"
    sign = _worth(words, cue, aspect) or _shared_worth(words, cue, neighbours) or _usual_worth(words, cue)
    return PREFERENCES[-sign if negated or _is_wished(words, cue) else sign]


def clause_worth(words: Words, clause: range) -> int:
    """Whether a clause praises (1) or blames (-1). With no word that judges, having is better than lacking."""
    sign = next((worth(word_class(words.forms[at]), "") for at in clause if judges(words, at)), 0)
    negated = words.find(NEGATIONS, clause) is not None
    if not sign and (words.find(PROVIDING, clause) is not None or (negated and len(clause) < 4)):
        sign = VALUES.get(_value(words, clause), 1)
    return -sign if negated else sign


def _against(words: Words, cue: Cue) -> Preference:
    """In "unlike X, Y has a timer", what is said of Y decides."""
    if words.forms[cue.quality] in NEUTRAL:
        return ""
    comma = words.find((",",), words.clause_after(cue.words.stop)) if words.forms[cue.quality] == "unlike" else None
    return PREFERENCES[0 if comma is None else clause_worth(words, words.clause_after(comma + 1)[:8])] or "different"


def _value(words: Words, *phrases: range) -> str:
    """The class of the first word that is wanted or unwanted, or else good or bad."""
    classes = (word_class(words.forms[at]) for phrase in phrases for at in phrase)
    return next((name for name in classes if name in VALUES), "")


def _quality(words: Words, cue: Cue) -> str:
    form = words.forms[cue.quality]
    return "up" if is_amount(form) else word_class(form)


def _direction(cue: Cue) -> int:
    return -1 if cue.kind in ("less", "least") else 1


def _worth(words: Words, cue: Cue, aspect: range) -> int:
    """What the cue's own words say, or 0 if they leave it open."""
    start, stop = cue.words.start, cue.words.stop
    before = words.clause_before(start)
    if words.forms[cue.quality] in ("long", "longer") and not aspect[1:] and words.find(TAKING, before[:4]) is not None:
        return -_direction(cue)
    # With no aspect to go by, "costs $50 less" and "sells for less" still say what there is more of.
    priced = "$" in words.tags[stop : stop + 2] or words.find(SELLING, before[:4]) is not None
    counted = range(stop, stop + (words.forms[start] == "fewer"))  # "fewer recalls", which is tagged as a verb
    value = _value(words, aspect[::-1]) if aspect else "unwanted" if priced else _value(words, counted, before[:4])
    return _direction(cue) * worth(_quality(words, cue), value)


def _shared_worth(words: Words, cue: Cue, neighbours: list[Cue]) -> int:
    """Qualities in a list pull the same way: "smaller and lighter" is praise, and "smaller and dirtier" is not."""
    for other in neighbours:
        gap = range(min(cue.words.stop, other.words.stop), max(cue.words.start, other.words.start))
        listed = 0 < len(gap) < 4 and words.find(LISTING, gap) is not None
        if listed and all(words.forms[at] in LISTING or words.tags[at] == "RB" for at in gap):
            quality = _quality(words, other)
            if quality in ("good", "bad") and other.negation is None:
                return _worth(words, other, NOTHING)
    return 0


def _usual_worth(words: Words, cue: Cue) -> int:
    """A reviewer's "more" is usually praise; "smaller" and "louder" go either way."""
    return 0 if _quality(words, cue) in ("down", "neutral") or words.forms[cue.quality] == "half" else _direction(cue)


def _is_wished(words: Words, cue: Cue) -> bool:
    """What "could be better" is not: "I wish it were faster", "should have been cheaper"."""
    if cue.kind not in ("more", "less") or cue.negation is not None:
        return False
    before = words.clause_before(cue.words.start)[:8]
    modal = words.find(("could", "should"), before[:5])
    owed = modal is not None and words.find(("be", "been", "use"), range(modal, cue.words.start)) is not None
    return owed or words.find(WISHING, before) is not None
