"""Which words praise and which blame, and so which side a comparison prefers."""

from functools import cache
from importlib.resources import files

from par_ppl.comparatives.relations.relation import Preference

PREFERENCES: dict[int, Preference] = {1: "better", 0: "", -1: "worse"}
NEGATED: dict[str, Preference] = {"equal": "different", "level": "worse", "different": "equal"}
"""What a class of comparing word says when it is denied: "not the same", "no match for", "no different"."""
NEGATED |= {"better": "equal", "worse": "equal"}
AFFIRMED: dict[str, Preference] = {"equal": "equal", "level": "equal", "different": "different"}
AFFIRMED |= {"better": "better", "worse": "worse"}
PREFERENCE_OF_KIND: dict[str, Preference] = {"equality": "equal", "similarity": "equal", "difference": "different"}
VALUES = {"good": 1, "bad": -1, "wanted": 1, "unwanted": -1}
DIRECTIONS = {"up": 1, "down": -1}


@cache
def word_classes(name: str) -> dict[str, str]:
    """Each word of the file `name`.txt beside this one, with the [class] that it is listed under."""
    classes, current = {}, ""
    for line in files(__package__).joinpath(f"{name}.txt").read_text(encoding="utf-8").splitlines():
        for word in line.partition("#")[0].split():
            if word.startswith("["):
                current = word.strip("[]")
            else:
                classes[word] = current
    return classes


def worth(quality: str, aspect: str) -> int:
    """1 if more of a quality is better, -1 if it is worse and 0 if neither, from the two words' classes.

    "Good" and "bad" words decide alone. "Up" and "down" words (high, few) depend on what goes up or down.
    """
    if quality in DIRECTIONS:
        return DIRECTIONS[quality] * VALUES.get(aspect, 0)
    return VALUES.get(quality, 0)


def contrast(subject_worth: int, object_worth: int) -> Preference:
    """The preference between two things that are each described alone."""
    return PREFERENCES[subject_worth] if subject_worth * object_worth < 0 else "different"
