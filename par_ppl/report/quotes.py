"""The sentences that the page quotes. Reading is slow and a page is small, so both have a budget."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from jaxtyping import Int

from par_ppl.corpus import read_new
from par_ppl.opinions.evidence import comparisons_in, mentions_in, sentences_of
from par_ppl.opinions.scoring import Scoring
from par_ppl.report.items import Items, rounded
from par_ppl.report.topics import CLEAR, tones
from par_ppl.report.wording import plain


class Budget(NamedTuple):
    """In characters."""

    quotes: int
    comparisons: int
    shortest: int
    longest: int


BUDGETS = {"en": Budget(80_000_000, 3_000_000, 25, 220), "ko": Budget(1_000_000, 400_000, 10, 120)}
QUOTE_BYTES = 6_000_000
EACH_SIDE = 3  # quotes of praise, and of complaint, for one item and aspect
MOST_COMPARISONS = 2000
LEAST_A_WORD = 5  # characters of text for each word that is counted
TYPICAL = 2  # sentences for a topic that has no praise or complaint
STRONG = 0.25  # sentiment, for a sentence that is to stand for all praise or all complaints
SURE_END = r"""((?:[A-Za-z]{4}|\s[a-z]{2,3}|[^A-Za-z\s.])\.+["')]?|[!?]+["')]?) +"""
LEFTOVERS = r"&#?\w+;|<br"  # of the web page that a review was taken from
KEYS = ["place", "aspect", "side"]


class Quotes(NamedTuple):
    of_cells: pd.DataFrame
    """`place, aspect, side, sentence, row`, the most telling first. The side is 1 for praise and −1 for a complaint."""
    of_topics: dict[str, dict[int, list[str]]]
    """By topic and side, which is 0 for a sentence that is only typical."""
    read: int
    """Reviews."""


class Comparisons(NamedTuple):
    table: pd.DataFrame
    """Some of `Fit.comparisons`, with each one's `row` and `place`."""
    found: int
    read: int
    sampled: bool


def choose_quotes(items: Items, scoring: Scoring) -> Quotes:
    budget, weights = _budget(scoring), items.word_weights.droplevel("kind")
    texts = _texts_within(scoring, _most_telling(items, scoring), budget.quotes)
    table = _rough_sentences(texts) if budget is BUDGETS["en"] else sentences_of(scoring, texts)
    table = table[table["sentence"].str.len().between(budget.shortest, budget.longest)].reset_index(drop=True)
    tokens = read_new(table["sentence"], scoring.fit.encoding.reader)
    # Distinct words count, for the sentence's length: neither a repetition nor a ramble is a good example.
    strength = np.sqrt(weights.clip(lower=0).to_numpy(np.float32))
    typical = tokens.known_to(weights.columns).counts().sign() @ (strength.T / strength.max(1).clip(1e-9))
    typical /= (table["sentence"].str.len().to_numpy()[:, None] + 2 * budget.shortest) ** 0.75

    said = _opinions(scoring, mentions_in(scoring, tokens, scoring.shown).join(table, on="text"))
    said["worth"] *= np.pad(typical, ((0, 0), (0, 1)))[said["text"], weights.index.get_indexer(said["aspect"])]
    said = said.assign(place=items.places[said["row"]]).sort_values("worth", ascending=False, kind="stable")

    of_topics: dict[str, dict[int, list[str]]] = {topic: {} for topic in [*weights.index, *items.aspects]}
    for best in said[said["sentiment"].abs() >= STRONG].drop_duplicates(["aspect", "side"]).itertuples():
        of_topics[best.aspect][best.side] = [plain(best.sentence)]
    units = items.codes[table["row"]]
    for topic, fits in zip(weights.index, typical.T, strict=True):
        if not of_topics[topic]:
            own = (items.kinds == topic).to_numpy()
            best = pd.Series(fits * own[units] if own.any() else fits).nlargest(4 * TYPICAL)
            of_topics[topic] = {0: [*map(plain, table["sentence"][best.index[best > 0]].unique()[:TYPICAL])]}
    return Quotes(_within_bytes(said[said["place"] >= 0]), of_topics, len(texts))


def _rough_sentences(texts: pd.Series) -> pd.DataFrame:
    """Of English, far faster than the reader's. In doubt, as after "St.", two sentences stay together."""
    cut = texts.str.replace(SURE_END, "\\1\n", regex=True).astype(pd.ArrowDtype(pa.large_string())).str.split("\n")
    pieces = cut.explode().dropna().astype("str").str.strip()
    return pd.DataFrame({"row": pieces.index.astype(int), "sentence": pieces.array})


def _opinions(scoring: Scoring, said: pd.DataFrame) -> pd.DataFrame:
    """The mentions that take the `side` that their review does, and the `worth` of each as a quote."""
    side, rows = np.sign(said["sentiment"]).astype(int), said["row"].to_numpy()
    agrees = tones(scoring)[rows, scoring.aspects.get_indexer(said["aspect"])] == side
    # One that turns at a "but", or goes against its review's rating, is more often misread.
    felt = np.minimum(side * said["sentiment"], side * said["whole"]).clip(CLEAR / 10)
    against = side * (scoring.fit.rows.rating[rows] - scoring.fit.encoding.rating_mean) < 0
    worth = said["share"] * felt**0.75 * np.where(against, 0.6, 1)
    worth *= np.where(said["sentence"].str.contains(LEFTOVERS), 0.5, 1)
    return said.assign(side=side, worth=worth)[agrees & (said["sentiment"].abs() >= CLEAR)]


def _most_telling(items: Items, scoring: Scoring) -> Int[np.ndarray, " chosen"]:
    """Reviews, in turns: first the one that feels most strongly on each side of each item's each aspect."""
    tone = tones(scoring)[:, scoring.shown] * (items.places >= 0)[:, None]
    row, aspect = np.nonzero(tone)
    felt = np.abs(scoring.opinions.heard.sentiment[row, scoring.shown[aspect]]).astype(np.float32)
    cells = pd.DataFrame({"place": items.places[row], "aspect": aspect, "side": tone[row, aspect], "felt": felt})
    turn = cells.groupby(KEYS)["felt"].rank(method="first", ascending=False).to_numpy()
    turn = np.where(items.units[cells["place"]] == items.focus, 0, turn)
    others = np.random.default_rng(scoring.fit.seed).permutation(len(tone))
    return pd.unique(np.append(row[np.lexsort([cells["place"], turn])], others))


def _within_bytes(said: pd.DataFrame) -> pd.DataFrame:
    """Every cell gets its first quote before any gets a second."""
    said = said.drop_duplicates([*KEYS, "row"]).drop_duplicates([*KEYS, "sentence"])
    said = said.assign(turn=said.groupby(KEYS).cumcount()).query("turn < @EACH_SIDE")
    said = said.sort_values(["turn", "place"], kind="stable").assign(sentence=lambda x: x["sentence"].map(plain))
    size = np.array([len(sentence.encode()) for sentence in said["sentence"]]) + 40  # with its date and rating
    return said[size.cumsum() <= QUOTE_BYTES][[*KEYS, "sentence", "row"]]


def choose_comparisons(items: Items, scoring: Scoring) -> Comparisons:
    """Of reviews drawn at random: first those that name what they compare with, and whose side fits their tone."""
    spoken = np.flatnonzero(scoring.opinions.heard.weight.any(1))
    order, budget = np.random.default_rng(scoring.fit.seed).permutation(spoken), _budget(scoring)
    order = order[np.argsort(items.codes[order] != items.focus, kind="stable")]
    texts = _texts_within(scoring, order, budget.comparisons)
    found = comparisons_in(scoring, texts).reset_index()
    table = found[found["sentence"].str.len().between(budget.shortest, budget.longest)].drop_duplicates("sentence")
    side = table["preference"].map({"better": 1, "worse": -1}).astype(float)
    told = table["probability"] + (table["object"] != "") + (side * table["sentiment"] >= CLEAR)
    told += (table["type"] == "gradable") + 4 * (items.codes[table["row"]] == items.focus)
    table = table.assign(place=items.places[table["row"]]).iloc[np.argsort(-told, kind="stable")[:MOST_COMPARISONS]]
    return Comparisons(table, len(found), len(texts), len(texts) < len(spoken))


def sources(scoring: Scoring, table: pd.DataFrame) -> list[list[Any]]:
    """Each `sentence`, with its review's rating and month."""
    rows, reviews = table["row"].to_numpy(), scoring.opinions.reviews
    months = reviews["date"].iloc[rows].dt.strftime("%Y-%m").fillna("") if "date" in reviews else [""] * len(rows)
    ratings = [x if x is None or x % 1 else int(x) for x in rounded(scoring.fit.rows.rating[rows])]
    return [list(line) for line in zip(table["sentence"], ratings, months, strict=True)]


def _texts_within(scoring: Scoring, order: Int[np.ndarray, " chosen"], characters: int) -> pd.Series:
    """The first reviews in `order` that have so many characters in all."""
    least = LEAST_A_WORD * scoring.fit.rows.counts.sum(1, dtype=float)[order]
    order = order[least.cumsum() - least < characters]  # so as not to unpack all of a large corpus
    texts = scoring.opinions.texts.where(np.isin(np.arange(len(scoring.codes)), order)).loc[order]
    lengths = texts.str.len()
    return texts[lengths.cumsum() - lengths < characters].sort_index()


def _budget(scoring: Scoring) -> Budget:
    reader = scoring.fit.encoding.reader
    return BUDGETS[reader.language if reader else "en"]
