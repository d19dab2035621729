"""Comparative sentences: accuracy on held-out labels, and the speed of `find` beside its tagger's."""

import itertools
import sys
import tempfile
import time
import zlib
from pathlib import Path

import commands
import pandas as pd

import par_ppl as pp
from par_ppl.comparatives.evaluation import score
from par_ppl.tagging import get_tagger

sys.path.append(str(Path(__file__).resolve().parent.parent / "training"))
import build

QUIET = {"start": None, "progress": False}
KOREAN = QUIET | {"language": "ko"}
MILLION = 1_000_000


def row(name, judged):
    implicit = judged[judged["label"] == "implicit"]
    found = score(judged) | {"implicit found": implicit["comparative"].mean()}
    shares = {key: f"{100 * x:.1f}" for key, x in found.items() if isinstance(x, float)}
    return {"test": name} | found | shares | {"calibration_error": f"{found['calibration_error']:.3f}"}


def held_out(sentences, tested, **options):
    """The rows under the mask, judged by a classifier of the others."""
    classifier = pp.comparatives.train(sentences[~tested], **QUIET | options)
    return pp.comparatives.evaluate(sentences[tested], weights=classifier, by_sentence=True)


def korean(data):
    """The rows whose CRC-32 is a multiple of 5 were not read while the lexicon and the features were made."""
    sentences, extra = build.korean(data)
    unread = sentences["text"].map(lambda text: zlib.crc32(text.encode()) % 5 == 0)
    for tagger in "kiwi", "komoran":
        judged = pp.comparatives.evaluate(sentences, extra=extra, tagger=tagger, by_sentence=True, **KOREAN)
        yield row(f"{tagger}, five folds", judged)
        yield row(f"{tagger}, five folds, random rows", judged[judged["draw"] == "random"])
    judged = held_out(sentences, unread, extra=extra, **KOREAN)
    yield row("kiwi, unread fifth", judged)
    yield row("kiwi, unread fifth, random rows", judged[judged["draw"] == "random"])
    judged = held_out(sentences, sentences["source"] == "klue_airbnb", extra=extra, **KOREAN)
    yield row("kiwi, lodging as a new domain", judged)
    yield row(
        "kiwi, lodging as a new domain, unread rows", judged[unread[sentences["source"] == "klue_airbnb"].to_numpy()]
    )
    judged = pp.comparatives.evaluate(sentences, by_sentence=True, **QUIET)
    yield row("kiwi, five folds, no extra sentences", judged)


def paper(data):
    file = data / "comparatives" / "korean.tsv"
    tables = {
        tagger: pp.comparatives.paper_table(file, tagger=tagger, progress=False) for tagger in ("kiwi", "komoran")
    }
    for number, line in tables["kiwi"].iterrows():
        figures = {t: " / ".join(f"{100 * x:.1f}" for x in table.iloc[number, 2:]) for t, table in tables.items()}
        yield {"system": line["system"], "radius": line["radius"]} | figures


def english(data):
    sentences = build.table(data / "comparatives" / "english.tsv")
    cameras = sentences[sentences["split"].isin(["train", "test"])]
    tested = cameras["split"] == "test"
    yield row("Camera-COQE, from its train split", held_out(cameras, tested))
    yield row("Camera-COQE, from the shipped weights and its train split", held_out(cameras, tested, start="shipped"))
    yield row(
        "Camera-COQE, shipped weights", pp.comparatives.evaluate(cameras[tested], weights="shipped", by_sentence=True)
    )
    theirs = sentences[sentences["source"] == "jindal_liu"]
    yield row("Jindal and Liu, five folds", pp.comparatives.evaluate(theirs, by_sentence=True, **QUIET))
    ours, extra = build.english(data)
    yield row(
        "their sentences, our labels, five folds",
        pp.comparatives.evaluate(ours, extra=extra, by_sentence=True, **QUIET),
    )
    said = ours["label"] != "none"
    agreement = theirs.assign(comparative=said, probability=said * 1.0, type=ours["label"])
    yield row("our labels as a classifier of theirs", agreement)


def speed(data):
    """The whole command, to CSV, on reviews repeated up to a size; and the tagger alone, once loaded, on 50,000."""
    sources = [("kiwi", "movies_ko", 10_000), ("kiwi", "movies_ko", 100_000), ("kiwi", "movies_ko", MILLION)]
    for name, corpus, size in [*sources, ("komoran", "movies_ko", 200_000), ("english", "hotels", MILLION)]:
        texts = pd.read_parquet(data / "reviews" / f"{corpus}.parquet")["text"].str.replace(r"\s+", " ", regex=True)
        tagger, began, count, taken = get_tagger(name), time.perf_counter(), 0, 0
        for sentences in tagger.tag(texts):
            count, taken = count + len(sentences), taken + 1
            if count >= 50_000:
                break
        own = count / (time.perf_counter() - began)
        with tempfile.TemporaryDirectory() as scratch:
            lines = itertools.islice(itertools.cycle(texts[:taken]), round(size * taken / count))
            (file := Path(scratch, "texts.txt")).write_text("\n".join(lines), "utf-8")
            chosen = ["--tagger", name] if name == "komoran" else []
            seconds, peak = commands.run([*commands.OURS, "comparatives", "find", file, "--csv", *chosen], scratch)
        yield {
            "tagger": name,
            "sentences": f"{size:,}",
            "s": seconds,
            "a second": f"{size / seconds:,.0f}",
            "the tagger's": f"{own:,.0f}",
            "share": f"{size / seconds / own:.0%}",
            "peak GB": peak,
        }
