"""An item beside its competitors, and what matters to the rating."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.special import ndtr

from par_ppl.errors import InputError
from par_ppl.opinions.pooling import sums
from par_ppl.opinions.scoring import FEWEST_MENTIONS, Scoring
from par_ppl.settings import check_whole
from par_ppl.tables import ENDS, Z

TOO_FEW = "too few mentions"


def competitors(scoring: Scoring, item: object, count: int) -> pd.DataFrame:
    """Likeness is Bhattacharyya's, of the properties. An item with too few reviews to be ranked is passed over."""
    check_whole(1, count=count)
    own, fit, reviews = scoring.find(item), scoring.fit, np.bincount(scoring.codes)
    roots = np.sqrt(sums(fit.tables[fit.property_site].value[fit.rows.item], scoring.codes) / reviews[:, None])
    table = pd.DataFrame(
        {"item": scoring.items, "name": scoring.names, "likeness": roots @ roots[own], "reviews": reviews}
    )
    table = table.drop(own).query("reviews >= @FEWEST_MENTIONS")
    return table.sort_values("likeness", ascending=False, kind="stable").head(count).reset_index(drop=True)


def scorecard(scoring: Scoring, item: object, against: int | Iterable[object]) -> pd.DataFrame:
    own, scores = scoring.find(item), scoring.scores
    listed = against if isinstance(against, Iterable) else competitors(scoring, item, against)["item"]
    rivals = sorted({scoring.find(other) for other in ([listed] if isinstance(listed, str) else listed)} - {own})
    card = scoring.table(scores, np.array([own]))
    theirs = pd.DataFrame(np.where(scores.enough, scores.mean, np.nan)[np.ix_(rivals, scoring.shown)])
    note = np.select([~card["enough"], theirs.count() == 0], [TOO_FEW, "no competitor has enough mentions"], "")
    ranks = pd.DataFrame({"rank": 1 + theirs.gt(card["score"]).sum(), "of": 1 + theirs.count()}, dtype="Int64")
    ranks["competitors"] = theirs.mean()
    return card.drop(columns="enough").join(ranks[note == ""]).assign(note=note)


def versus(scoring: Scoring, item: object, other: object) -> pd.DataFrame:
    if len(set(pair := [scoring.find(item), scoring.find(other)])) < 2:
        raise InputError("Give two different items to set side by side.")
    mean, variance, mentions, enough = (x[np.ix_(pair, scoring.shown)] for x in scoring.scores)
    gap, sd = np.where(enough.all(0), mean[0] - mean[1], np.nan), np.sqrt(variance.sum(0)) + 1e-12
    behind = ndtr(-gap / sd)
    table = {"aspect": scoring.aspects[scoring.shown], "score": mean[0], "other": mean[1]}
    table |= {"difference": gap, "low": gap - Z * sd, "high": gap + Z * sd, "chance_behind": behind}
    table["verdict"] = np.select(
        [np.isnan(gap), behind > ENDS[1], behind < ENDS[0]], [TOO_FEW, "loses", "wins"], "unclear"
    )
    table |= {"mentions": mentions[0], "other_mentions": mentions[1]}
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
