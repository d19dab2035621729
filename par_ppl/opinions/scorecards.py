"""An item beside its competitors, and what matters to the rating."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from jaxtyping import Float, Int
from scipy.special import ndtr

from par_ppl.errors import InputError
from par_ppl.opinions.pooling import sums
from par_ppl.opinions.scoring import FEWEST_MENTIONS, Scores, Scoring
from par_ppl.settings import check_whole
from par_ppl.tables import ENDS, Z
lazy from par_ppl.results import Fit

TOO_FEW = "too few mentions"


def competitors(scoring: Scoring, item: object, count: int) -> pd.DataFrame:
    check_whole(1, count=count)
    units, reviews = scoring.units, np.bincount(scoring.codes)
    found, likeness = likest(properties_of(scoring.fit, units.codes), reviews, units.find(item), count)
    about = {"item": units.ids[found], "name": units.names[found]}
    return pd.DataFrame(about | {"likeness": likeness, "reviews": reviews[found]})


def properties_of(fit: Fit, codes: Int[np.ndarray, " review"]) -> Float[np.ndarray, "unit property"]:
    """Of each item or group, as the mean over its reviews."""
    return sums(fit.tables[fit.property_site].value[fit.rows.item], codes) / np.bincount(codes)[:, None]


def likest(
    properties: Float[np.ndarray, "unit property"], reviews: Int[np.ndarray, " unit"], own: int, count: int
) -> tuple[Int[np.ndarray, " count"], Float[np.ndarray, " count"]]:
    """Units, and Bhattacharyya's likeness of their properties. One with too few reviews to be ranked is passed over."""
    likeness = np.sqrt(properties * properties[own]).sum(1)
    order = np.argsort(-likeness, kind="stable")
    found = order[(reviews[order] >= FEWEST_MENTIONS) & (order != own)][:count]
    return found, likeness[found]


def scorecard(scoring: Scoring, item: object, against: int | Iterable[object]) -> pd.DataFrame:
    own, scores = scoring.units.find(item), scoring.scores
    listed = against if isinstance(against, Iterable) else competitors(scoring, item, against)["item"]
    rivals = sorted({scoring.units.find(other) for other in ([listed] if isinstance(listed, str) else listed)} - {own})
    card = scoring.table(scores, np.array([own]))
    ranks = ranking(scores, own, rivals).iloc[scoring.shown].reset_index(drop=True)
    note = np.select([~card["enough"], ranks["of"] == 1], [TOO_FEW, "no competitor has enough mentions"], "")
    card = card.drop(columns="enough").join(ranks[note == ""])
    return card.fillna({"verdict": ""}).assign(note=note)


def ranking(scores: Scores, own: int, rivals: list[int]) -> pd.DataFrame:
    """On each aspect, among the rivals with enough mentions: `rank`, `of`, their mean, and the verdict against that."""
    theirs, doubts = (pd.DataFrame(np.where(scores.enough[rivals], x[rivals], np.nan)) for x in scores[:2])
    gap = np.where(scores.enough[own], scores.mean[own] - theirs.mean(), np.nan)
    sd = np.sqrt(scores.variance[own] + doubts.mean() / theirs.count()) + 1e-12
    ranks = pd.DataFrame({"rank": 1 + theirs.gt(scores.mean[own]).sum(), "of": 1 + theirs.count()}, dtype="Int64")
    return ranks.assign(competitors=theirs.mean(), verdict=_verdicts(ndtr(-gap / sd)))


def _verdicts(behind: np.ndarray) -> np.ndarray:
    return np.select([np.isnan(behind), behind > ENDS[1], behind < ENDS[0]], [TOO_FEW, "loses", "wins"], "unclear")


def versus(scoring: Scoring, item: object, other: object) -> pd.DataFrame:
    if len(set(pair := [scoring.units.find(item), scoring.units.find(other)])) < 2:
        raise InputError("Give two different items to set side by side.")
    mean, variance, mentions, enough = (x[np.ix_(pair, scoring.shown)] for x in scoring.scores)
    gap, sd = np.where(enough.all(0), mean[0] - mean[1], np.nan), np.sqrt(variance.sum(0)) + 1e-12
    behind = ndtr(-gap / sd)
    table = {"aspect": scoring.aspects[scoring.shown], "score": mean[0], "other": mean[1]}
    table |= {"difference": gap, "low": gap - Z * sd, "high": gap + Z * sd, "chance_behind": behind}
    table |= {"verdict": _verdicts(behind), "mentions": mentions[0], "other_mentions": mentions[1]}
    return pd.DataFrame(table).sort_values("difference", kind="stable", ignore_index=True)


def importance(scoring: Scoring) -> pd.DataFrame:
    """By least squares of the rating on which aspects a review praises, and which it complains of."""
    rows, heard = scoring.fit.rows, scoring.opinions.heard
    if not rows.rated.any():
        raise InputError("The corpus had no ratings, so no aspect can move them.")
    praised, blamed = ((heard.mentioned & side)[rows.rated] for side in (heard.sentiment > 0, heard.sentiment < 0))
    design, rating = np.hstack([praised, blamed]).astype(float), rows.rating[rows.rated]
    design, rating = design - design.mean(0), rating - rating.mean()
    contrast = np.linalg.solve(
        design.T @ design + np.eye(design.shape[1]), np.kron([[1], [-1]], np.eye(praised.shape[1]))
    )
    influence = design @ contrast
    residual = rating - design @ np.linalg.lstsq(design.T @ design, design.T @ rating)[0]
    enough = np.minimum(praised.sum(0), blamed.sum(0)) >= FEWEST_MENTIONS
    effect, sd = np.where(enough, rating @ influence, np.nan), np.sqrt(residual**2 @ influence**2)
    table = {"aspect": scoring.aspects, "effect": effect, "low": effect - Z * sd, "high": effect + Z * sd}
    table |= {"praised": praised.sum(0), "complained": blamed.sum(0), "note": np.where(enough, "", TOO_FEW)}
    return pd.DataFrame(table).iloc[scoring.shown].sort_values("effect", ascending=False, ignore_index=True)
