"""What a comparative sentence compares, with what, on which quality, and which side it prefers."""

from par_ppl.comparatives.relations.english import english_relations
from par_ppl.comparatives.relations.korean import korean_relations
from par_ppl.comparatives.relations.relation import Preference, Relation
from par_ppl.tagging.morphemes import Sentence

__all__ = ["Preference", "Relation", "extract"]

RULES = {"en": english_relations, "ko": korean_relations}


def extract(text: str, sentence: Sentence, language: str, kind: str = "") -> list[Relation]:
    """The relations of a comparative `sentence` of `text`, in the order written; none if no rule applies.

    `language` is "en" or "ko". `kind`, the sentence's predicted type, settles what its words leave open.
    """
    return list(dict.fromkeys(RULES[language](text, sentence, kind)))
