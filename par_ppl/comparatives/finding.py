"""From texts to a table of their sentences, a block at a time."""

from collections.abc import Iterable, Iterator
from itertools import batched
from typing import Any

import pandas as pd

from par_ppl import columns
from par_ppl.comparatives.classifier import Classifier, Example, checksum
from par_ppl.comparatives.relations import Relation, extract
from par_ppl.comparatives.sources import Source, classifier_for, shipped
from par_ppl.markup import spans_as_given, without_markup
from par_ppl.settings import check_whole
from par_ppl.tagging import DEFAULT_TAGGERS, TAGGERS, get_tagger, is_foreign, recognise_language

type Texts = Iterable[str] | pd.DataFrame

BLOCK = 4096  # texts
REASONS = 5
NO_RELATION = Relation("", "", "", "", "")
COLUMNS = {
    **{"row": int, "sentence": "str", "comparative": bool, "probability": float, "type": "str", "keyword": "str"},
    **dict.fromkeys(Relation._fields, "str"),
    **{"start": int, "end": int, "doubt": float, "features": "str"},
}


def find(texts: Texts, **options: Any) -> pd.DataFrame:
    """A line for each sentence of `texts`: a string, many, or a table with a text column.

    The columns are `row, sentence, comparative, probability, type, keyword`; then its first relation's
    `subject, object, aspect, predicate, preference`; and its `start` and `end` in the text. `row` counts from 0.

    Args:
        weights: A classifier that you trained, or its file.
        language: That of all the texts. By default each is read in its own, by the shipped weights
            where `weights` or `tagger` is for the other.
        tagger: For Korean; by default Kiwi.
        split: False takes each text as one sentence.
        explain: Add `features`: those that weighed most towards the verdict, with what each added to the log odds.
        relations: Give a line for each relation instead, and none for a sentence that is not comparative.
    """
    return pd.concat(find_in_blocks(texts, **options), ignore_index=True)


def find_in_blocks(texts: Texts, **options: Any) -> Iterator[pd.DataFrame]:
    """As `find`, in constant memory: a table for each few thousand texts."""
    return (block.drop(columns="doubt") for block in _blocks(texts, **options))


def least_sure(texts: Texts, count: int = 100, **options: Any) -> pd.DataFrame:
    """The distinct sentences nearest to the threshold, with a blank `label` to fill in and train on.

    Those that the classifier was trained on are passed over. It takes the options of `find`.
    """
    check_whole(1, count=count)
    kept, options["relations"] = _table([], options.get("explain", False)), False
    for block in _blocks(texts, unseen=True, **options):
        kept = pd.concat([kept, block[block["doubt"] > 0]], ignore_index=True)
        kept = kept.drop_duplicates("sentence").sort_values("doubt", ascending=False, kind="stable").head(count)
    kept.insert(2, "label", "")
    return kept.drop(columns="doubt").reset_index(drop=True)


def _blocks(
    texts: Texts,
    *,
    weights: Source = "shipped",
    language: str | None = None,
    tagger: str | None = None,
    split: bool = True,
    explain: bool = False,
    relations: bool = False,
    unseen: bool = False,
) -> Iterator[pd.DataFrame]:
    """At least one, even for no texts."""
    by_language, classifier, first = weights == "shipped" and not (language or tagger), None, 0
    for given in batched(columns.each_text_as_given(texts), BLOCK):
        block = list(map(without_markup, given))
        groups: dict[Classifier, dict[int, str]] = {}
        classifier = None if by_language else classifier or classifier_for(block, weights, tagger, language)
        for row, text in enumerate(block, first):
            if classifier and (language or not is_foreign(text, TAGGERS[classifier.tagger])):
                groups.setdefault(classifier, {})[row] = text
            else:
                groups.setdefault(shipped(DEFAULT_TAGGERS[recognise_language([text])]), {})[row] = text
        lines = [x for each, part in groups.items() for x in _lines(each, part, split, explain, relations, unseen)]
        table = _table(sorted(lines, key=lambda line: line[0]), explain)
        yield _with_offsets_as_given(table, {first + n: text for n, text in enumerate(given) if text != block[n]})
        first += len(block)
    if not first:
        yield _table([], explain)


def _lines(
    classifier: Classifier, texts: dict[int, str], split: bool, explain: bool, relations: bool, unseen: bool
) -> Iterator[tuple]:
    tagger, lexicon = get_tagger(classifier.tagger, classifier.dictionary), classifier.lexicon
    seen = set(classifier.seen.tolist()) if unseen else ()
    for (row, text), sentences in zip(texts.items(), tagger.tag(texts.values(), split=split), strict=True):
        for sentence in sentences:
            example, written = Example.of(sentence.morphemes, lexicon), text[sentence.start : sentence.end]
            verdict = classifier.judge(example)
            found = extract(text, sentence, tagger.language, verdict.type) if verdict.comparative else []
            known = unseen and (not sentence.morphemes or checksum(written) in seen)
            doubt = 0 if known else 1 - abs(verdict.probability - classifier.threshold)
            reasons = _reasons(classifier.reasons(example), verdict.comparative) if explain else ""
            shown = found if relations else found[:1]
            if not shown and (verdict.comparative or not relations):
                shown = [NO_RELATION]
            for relation in shown:
                yield row, written, *verdict, *relation, sentence.start, sentence.end, doubt, reasons


def _with_offsets_as_given(table: pd.DataFrame, with_markup: dict[int, str]) -> pd.DataFrame:
    spans = table[["start", "end"]].to_numpy(copy=True)
    for row, text in with_markup.items():
        own = slice(*table["row"].searchsorted([row, row + 1]))
        spans[own] = spans_as_given(text, spans[own])
    return table.assign(start=spans[:, 0], end=spans[:, 1])


def _reasons(parts: dict[str, float], comparative: bool) -> str:
    sign = 1 if comparative else -1
    strongest = sorted(parts, key=lambda name: -sign * parts[name])[:REASONS]
    return "; ".join(f"{name} ({parts[name]:+.2f})" for name in strongest if sign * parts[name] > 0)


def _table(lines: list[tuple], explain: bool) -> pd.DataFrame:
    table = pd.DataFrame(lines, columns=list(COLUMNS)).astype(COLUMNS)
    return table if explain else table.drop(columns="features")
