"""What a comparative sentence compares, with what, on which quality, and which side it prefers."""

from par_ppl.comparatives.relations.english import english_relations
from par_ppl.comparatives.relations.korean import korean_relations
from par_ppl.comparatives.relations.polarity import PREFERENCE_OF_KIND
from par_ppl.comparatives.relations.relation import Preference, Relation
from par_ppl.tagging.morphemes import Sentence

__all__ = ["Preference", "Relation", "extract"]

RULES = {"en": english_relations, "ko": korean_relations}


def extract(text: str, sentence: Sentence, language: str, kind: str = "") -> list[Relation]:
    """The relations of a comparative `sentence` of `text`, in the order written.

    `language` is "en" or "ko". `kind`, the sentence's predicted type, settles what its words leave open.
    Where no rule applies, a type that implies a preference gives a relation with nothing else; any other gives none.
    """
    found = list(dict.fromkeys(RULES[language](text, sentence, kind)))
    return [Relation("", "", "", "", PREFERENCE_OF_KIND[kind])] if not found and kind in PREFERENCE_OF_KIND else found
