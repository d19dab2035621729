"""Rebuild the shipped classifiers: python training/build.py DATA [TAGGER ...]

DATA holds comparatives/korean.tsv, comparatives/english.tsv and reviews/movies_ko.parquet.
README.md beside this file says what each table is.
"""

import sys
from pathlib import Path

import pandas as pd

import par_ppl as pp
from par_ppl.comparatives.classifier import checksum
from par_ppl.comparatives.sources import SHIPPED
from par_ppl.tagging import TAGGERS

HERE = Path(__file__).resolve().parent


def table(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", keep_default_na=False)


def referenced(name: str, texts: pd.Series) -> pd.DataFrame:
    """Our labels, with the sentences that they point to."""
    labels = table(HERE / name)
    found = [texts.iat[row][start:end] for row, start, end in labels[["row", "start", "end"]].to_numpy()]
    if [checksum(text) % 1000 for text in found] != labels["check"].tolist():
        sys.exit(f"The texts are not those that {name} was labelled on.")
    return labels[["label"]].assign(text=found)


def korean(data: Path) -> tuple[pd.DataFrame, list[pd.DataFrame]]:
    """The labelled sentences, and the extra tables."""
    films = referenced("films_ko.tsv", pd.read_parquet(data / "reviews" / "movies_ko.parquet")["text"])
    return table(data / "comparatives" / "korean.tsv"), [films, table(HERE / "written_ko.tsv")]


def english(data: Path) -> tuple[pd.DataFrame, list[pd.DataFrame]]:
    sentences = table(data / "comparatives" / "english.tsv")
    licensed = sentences["text"].where(sentences["source"] == "jindal_liu", "")
    return referenced("products_en.tsv", licensed), [table(HERE / "written_en.tsv")]


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for tagger in sys.argv[2:] or SHIPPED:
        labelled, extra = (english if tagger == "english" else korean)(Path(sys.argv[1]))
        classifier = pp.comparatives.train(labelled, extra=extra, tagger=tagger, language=TAGGERS[tagger], start=None)
        classifier.save(HERE.parent / "par_ppl" / "comparatives" / "shipped" / f"{tagger}.weights")
        print(classifier)
