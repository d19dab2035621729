"""How well a fit predicts reviews that it has not seen: their ratings, and half of their words from the other half."""

from dataclasses import replace

import jax
import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from par_ppl import columns
from par_ppl import data as data_module
from par_ppl.compiling import compiled
from par_ppl.data import Data
from par_ppl.encoding import Encoding, Rows
from par_ppl.errors import InputError
from par_ppl.fitting import problem_of
from par_ppl.gaps import tell_of_absent_columns, with_item_of
from par_ppl.inference.map import MAX_STEPS, optimise
from par_ppl.kernel import Bag
from par_ppl.local import completed, encode_new, folded_in
from par_ppl.prediction import in_rating_points
from par_ppl.predictive import can_predict, forecast
from par_ppl.problem import Problem
from par_ppl.program import Free, Program
from par_ppl.replicates import labels_at_centre
from par_ppl.results import Fit
from par_ppl.settings import Settings, check_whole
from par_ppl.tables import ENDS
from par_ppl.text import Tokens

RATING_COLUMNS = ["rating", "prediction", "low", "high", "lpd", "pit"]
LEAST_PROBABILITY = 1e-7  # float32 cannot tell a smaller difference of two cumulative probabilities from 0


def evaluate(fit: Fit, reviews: pd.DataFrame, by_review: bool, seed: int, named: dict[str, str | None]) -> pd.DataFrame:
    check_whole(0, seed=seed)
    if not isinstance(reviews := getattr(reviews, "reviews", reviews), pd.DataFrame):
        raise InputError("evaluate takes a data frame of reviews, with their ratings or their texts.")
    reviews = with_item_of(fit, columns.standardise(reviews, named))
    tell_of_absent_columns(reviews)
    reviews = completed(reviews)
    scores = score_reviews(fit, problem_of(fit), *encode_new(fit, reviews), seed).set_axis(reviews.index)
    if not (found := measures(scores)):
        raise InputError("There is nothing to score: the reviews need ratings or known words that the model observes.")
    if by_review:
        return scores
    rows = {name: (value, standard_error(influence)) for name, (value, influence) in found.items()}
    return pd.DataFrame.from_dict(rows, "index", columns=["value", "se"]).rename_axis("measure")


def score_reviews(fit: Fit, problem: Problem, encoding: Encoding, rows: Rows, seed: int) -> pd.DataFrame:
    """`rows` are coded by `encoding`, which has their own ids. NaN where a review or the model has no rating."""
    scores = pd.DataFrame(np.nan, range(len(rows)), RATING_COLUMNS)
    if can_predict(fit) and rows.rated.any():
        codes = {
            side: fit.encoding.labels[side].get_indexer(encoding.labels[side])[getattr(rows, side)]
            for side in ("user", "item")
        }
        found = forecast(fit, problem.program, replace(rows, user=codes["user"], item=codes["item"]))
        if problem.stepped:  # the outer stars take all that lies beyond them, which leaves nothing for another star
            least, most = fit.encoding.ratings[0], fit.encoding.ratings[-1]
            below = np.where(rows.rating > most, 1, found.below)
            found = found._replace(below=below, through=np.where(rows.rating < least, 0, found.through))
        mass = found.through - found.below
        parts = (
            np.log(np.maximum(mass, LEAST_PROBABILITY)),
            found.below + np.random.default_rng(seed).random(len(rows)) * mass,
        )
        scores[RATING_COLUMNS] = np.where(rows.rated, [rows.rating, *in_rating_points(fit, found), *parts], np.nan).T
    if problem.program.label_sites:
        local = folded_in(fit, problem, encoding, rows)
        labels = labels_at_centre(local.program, local.padded).values()
        scores["label_lpd"] = sum(np.asarray(log_probability, float)[: len(rows)] for _, log_probability in labels)
    return scores.join(complete_documents(fit, problem, encoding, rows, seed))


def complete_documents(fit: Fit, problem: Problem, encoding: Encoding, rows: Rows, seed: int) -> pd.DataFrame:
    """Each word goes to one of two halves at random. The first is folded in, and the second is scored given it."""
    first = rows.counts.copy()
    first.data = np.random.default_rng(seed).binomial(first.data.astype(np.int64), 0.5).astype(np.float32)
    second = rows.counts - first
    first.eliminate_zeros()
    if not (problem.program.word_sites and second.nnz):
        return pd.DataFrame(0.0, range(len(rows)), ["words", "log_probability"])
    sentences = rows.sentences and rows.sentences.where(_among(rows.sentences, first))
    local = folded_in(fit, problem, encoding, replace(rows, counts=first, sentences=sentences))
    free: Free = {}
    if local.program.latent:
        state, scales, _ = optimise(local.program, local.padded, **Settings(progress=False).of_loop(MAX_STEPS))
        free = state.free | scales.free
    bags = data_module.build(encoding, rows, lowering=local.lowering).words, local.padded.words
    whole, given = (np.asarray(_log_probability(local.program, free, local.padded, bag), float) for bag in bags)
    log_probability = whole - given
    return pd.DataFrame({"words": second.sum(1).astype(float), "log_probability": log_probability[: len(rows)]})


def _among(tokens: Tokens, counts: csr_array) -> np.ndarray:
    """A mask of each text's first so many uses of each word."""
    uses = pd.DataFrame({"text": np.repeat(np.arange(len(tokens.lengths)), tokens.lengths), "word": tokens.words})
    return uses.groupby(["text", "word"]).cumcount().to_numpy() < counts[uses["text"].to_numpy(), tokens.words]


@compiled()
def _log_probability(program: Program, free: Free, data: Data, bag: Bag) -> jax.Array:
    """Of the first site of words, with no weight on it."""
    return program.words(program.normalise(free, data), data)[program.word_sites[0]].log_mass(bag)


def measures(scores: pd.DataFrame) -> dict[str, tuple[float, np.ndarray]]:
    """Each measure that applies, and each review's influence on it, whose mean has the measure's standard error."""
    found = {}
    if "prediction" in scores and len(rated := scores.dropna(subset="prediction")):
        squares = (rated["rating"] - rated["prediction"]).to_numpy() ** 2
        rmse = float(np.sqrt(squares.mean()))
        found["rmse"] = rmse, squares / max(2 * rmse, 1e-30)
        means = {
            "lpd": rated["lpd"],
            "coverage": rated["rating"].between(rated["low"], rated["high"]),
            "interval_score": interval_score(rated["rating"], rated["low"], rated["high"]),
        }
        found |= {name: (float(x.mean()), x.to_numpy(float)) for name, x in means.items()}
    if "label_lpd" in scores:
        found["label_lpd"] = float(scores["label_lpd"].mean()), scores["label_lpd"].to_numpy()
    if scores["words"].sum():
        each = scores["log_probability"].sum() / scores["words"].sum()
        surprise = (each * scores["words"] - scores["log_probability"]) / scores["words"].mean()
        found["perplexity"] = float(np.exp(-each)), np.exp(-each) * surprise.to_numpy()
    return found


def interval_score(rating: pd.Series, low: pd.Series | float, high: pd.Series | float) -> pd.Series:
    """Gneiting and Raftery's: the width, and 20 times the distance by which a 90% interval misses."""
    return high - low + ((low - rating).clip(lower=0) + (rating - high).clip(lower=0)) / ENDS[0]


def standard_error(influence: np.ndarray) -> float:
    return float(influence.std() / np.sqrt(len(influence) - 1)) if len(influence) > 1 else np.nan
