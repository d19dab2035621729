"""What `par-ppl comparatives` does."""

from argparse import Namespace
from typing import Any

import pandas as pd

from par_ppl import comparatives, display
from par_ppl.archives import CLASSIFIER
from par_ppl.comparatives.labelled import read_labelled
from par_ppl.comparatives.relations import Relation
from par_ppl.reading import read_texts
from par_ppl.terminal import say, visible
from par_ppl.word_lists import read_word_list


def find(options: Namespace) -> None:
    texts = read_texts(options.file, options.text_column, options.encoding, options.sheet)
    how = {name: getattr(options, name) for name in ("weights", "language", "tagger", "explain", "relations")}
    how["split"] = not options.no_split
    if options.least_sure is not None:
        table = comparatives.least_sure(texts, options.least_sure, **how)
        (display.write_csv if options.csv else _print_sentences)(table)
        if table.empty:
            say("No sentence is left to label: the classifier was trained on all of these.")
        return
    sentences = found = 0
    for number, table in enumerate(comparatives.find_in_blocks(texts, **how)):
        if options.csv:
            display.write_csv(table, header=not number)
        else:
            _print_sentences(table[table["comparative"]])
        sentences, found = sentences + len(table), found + table["comparative"].sum()
    if not options.relations:
        say(f"Comparative: {found:,} of {sentences:,} sentences.{'' if options.csv else ' --csv writes them all.'}")


def _print_sentences(table: pd.DataFrame) -> None:
    for line in table.to_dict("records"):
        print(
            visible(
                f"{line['row']:>6}  {line['probability']:.2f}  {line['type']:<11}  {' '.join(line['sentence'].split())}"
            )
        )
        parts = [f"{name}: {' '.join(line[name].split())}" for name in ("keyword", *Relation._fields) if line[name]]
        for detail in filter(None, ["; ".join(parts), line.get("features")]):
            print(visible(f"{'':27}{detail}"))


def train(options: Namespace) -> None:
    CLASSIFIER.check_destination(options.out)  # before the training, not after it
    classifier = comparatives.train(_labelled(options), **_training(options))
    classifier.save(options.out)
    say(f"{classifier}\nSaved to {options.out}.")


def evaluate(options: Namespace) -> None:
    how = _training(options) | {"folds": options.folds}
    if options.table:
        table = comparatives.paper_table(_labelled(options), **how)
    else:
        table = comparatives.evaluate(_labelled(options), weights=options.weights, by=options.by, **how).reset_index()
    (display.write_csv if options.csv else display.print_table)(table)


def _labelled(options: Namespace) -> pd.DataFrame:
    named = {"text": options.text_column, "label": options.label_column}
    return read_labelled(options.file, encoding=options.encoding, sheet=options.sheet, **named)


def _training(options: Namespace) -> dict[str, Any]:
    plain = ("extra", "keywords", "preset", "radius", "method", "seed", "device", "language", "tagger", "encoding")
    return {name: getattr(options, name) for name in plain} | {
        "start": options.start,
        "dictionary": read_word_list(options.dictionary) if options.dictionary else (),
    }
