"""Extracted relations against labelled ones, on sentences known to be comparative."""

import json
from collections import Counter
from pathlib import Path

from par_ppl.comparatives.classifier import Example
from par_ppl.comparatives.relations import Relation, extract
from par_ppl.comparatives.sources import shipped
from par_ppl.tagging import TAGGERS, get_tagger

PARTS = "subject", "object", "aspect", "predicate"


def read(path, split):
    rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return [row for row in rows if row["split"] == split]


def tokens(relation, part):
    return Counter(getattr(relation, part).lower().split())


def shared(first, second, part):
    return (tokens(first, part) & tokens(second, part)).total()


def align(text, gold, found):
    """The found relation whose predicate overlaps the gold one most, or else is nearest. Preferences play no part."""

    def closeness(relation):
        # A labelled predicate may skip words, so it is placed by its last.
        places = [text.find(each.predicate.rpartition(" ")[2]) for each in (gold, relation)]
        others = sum(shared(gold, relation, part) for part in PARTS)
        return shared(gold, relation, "predicate"), -abs(places[0] - places[1]), others

    return max(found, key=closeness, default=Relation("", "", "", "", ""))


def pairs(rows, tagger):
    """(text, gold, found) for every gold relation, and with no gold for each found relation that is left over."""
    tagged = get_tagger(tagger).tag((row["text"] for row in rows), split=False)
    classifier = shipped(tagger)
    for row, [sentence] in zip(rows, tagged, strict=True):
        text = row["text"]
        verdict = classifier.judge(Example.of(sentence.morphemes, classifier.lexicon), always_type=True)
        found = extract(text, sentence, TAGGERS[tagger], verdict.type)
        golds = [Relation(**gold) for gold in row["relations"]]
        aligned = [align(text, gold, found) for gold in golds]
        yield from ((text, gold, relation) for gold, relation in zip(golds, aligned, strict=True))
        yield from ((text, None, relation) for relation in found if relation not in aligned)


def score(rows, tagger):
    """Token F1 is pooled over relations, and a left-over relation's tokens count against it."""
    every = [pair[1:] for pair in pairs(rows, tagger)]
    labelled = [(gold, found) for gold, found in every if gold]
    row = {"tagger": tagger, "relations": len(labelled), "left over": len(every) - len(labelled)}
    for part in PARTS:
        size = sum(tokens(relation, part).total() for pair in every for relation in pair if relation)
        row[f"{part} F1"] = f"{2 * sum(shared(gold, found, part) for gold, found in labelled) / size:.2f}"
    right = [gold.preference == found.preference for gold, found in labelled]
    given = [is_right for is_right, (_, found) in zip(right, labelled, strict=True) if found.preference]
    commonest = Counter(gold.preference for gold, _ in labelled).most_common(1)[0][1]
    return row | {
        "preference": f"{sum(right) / len(right):.1%}",
        "where given": f"{sum(given) / len(given):.1%}",
        "commonest label": f"{commonest / len(right):.1%}",
    }


def relations(data: Path):
    """English on Camera-COQE's test split; Korean on 60 model-labelled sentences. Types are the shipped weights'."""
    yield score(read(data / "comparatives" / "english_relations.jsonl", "test"), "english")
    korean = read(Path(__file__).with_name("korean_relations.jsonl"), "test")
    for tagger in "kiwi", "komoran":
        yield score(korean, tagger)
