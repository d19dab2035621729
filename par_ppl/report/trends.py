"""Ratings and scores over time, in periods that suit the dates."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from par_ppl.opinions.scoring import FEWEST_MENTIONS, Scoring
from par_ppl.report.items import Items, rounded
from par_ppl.tables import Z

LONGEST_SPANS = {"month": 550, "quarter": 1100}  # days
MOST_PERIODS = 24
MOST_POINTS = 60_000  # of the items' own trends
THIN = 0.02  # of the busiest period's reviews; thinner periods at either end would only stretch the axes
ESTIMATES = ["score", "low", "high"]


class Trends(NamedTuple):
    period: str
    ratings: pd.DataFrame
    """By period, with none missing: the mean rating as `score`, `low`, `high`; `reviews`; and whether the dates
    have `covered` half of it."""
    of_corpus: pd.DataFrame
    """As `Fit.trend`, where there are enough mentions."""
    of_items: pd.DataFrame
    """Likewise, with each `place`."""
    items_left_out: bool

    def data(self, aspects: list[str]) -> dict[str, Any]:
        """A line is a list of [period's number, score, low, high]."""

        def lines(table: pd.DataFrame) -> dict[int, list]:
            found: dict[int, list] = {}
            for key, when, values in zip(table["key"], table["when"], rounded(table[ESTIMATES].round(3)), strict=True):
                found.setdefault(int(key), []).append([int(when), *values])
            return found

        def numbered(table: pd.DataFrame) -> pd.DataFrame:
            key = pd.Index(aspects).get_indexer(table["aspect"]) + len(aspects) * table.get("place", 0)
            return table.assign(key=key, when=self.ratings.index.get_indexer(table["period"]))

        ratings = self.ratings.assign(key=0, when=range(len(self.ratings))).dropna(subset=ESTIMATES)
        return {
            "periods": self.ratings.index.tolist(),
            "rating": lines(ratings).get(0, []),
            "corpus": lines(numbered(self.of_corpus)),
            "items": lines(numbered(self.of_items)),
        }


def find_trends(items: Items, scoring: Scoring) -> Trends | None:
    """None unless two periods have enough reviews."""
    dates = scoring.opinions.reviews["date"]
    first, last = dates.quantile([0.02, 0.98])
    period = next((name for name, days in LONGEST_SPANS.items() if (last - first).days < days), "year")
    rating = scoring.fit.rows.rating if items.rated else np.full(len(dates), np.nan)
    by_period = pd.Series(rating).groupby(scoring.periods(period)).agg(["mean", "sem", "size"])
    by_period = by_period[by_period["size"] >= FEWEST_MENTIONS]
    busy = by_period.index[by_period["size"] >= THIN * by_period["size"].max()]
    if len(busy) < 2:
        return None
    periods = pd.period_range(busy[0], busy[-1])[-MOST_PERIODS:]
    by_period = by_period.reindex(periods).rename(str)
    middles = periods.start_time + (periods.end_time - periods.start_time) / 2
    mean, doubt = by_period["mean"], Z * by_period["sem"]
    ratings = pd.DataFrame({"score": mean, "low": mean - doubt, "high": mean + doubt, "reviews": by_period["size"]})
    ratings["covered"] = (dates.min() <= middles) & (middles <= dates.max())

    def of(units: list[int] | None) -> pd.DataFrame:
        table = scoring.trends(units, period)
        return table[table["enough"] & table["period"].isin(ratings.index)]

    of_corpus = of(None)
    own = of(items.units.tolist()) if not items.alone else of_corpus.head(0)
    own = own.assign(place=pd.Index(items.units).get_indexer(own["unit"]))
    own = own[own.groupby(["place", "aspect"])["period"].transform("size") > 1]
    kept = np.bincount(own["place"]).cumsum()[own["place"]] <= MOST_POINTS
    return Trends(period, ratings, of_corpus, own[kept], not kept.all())
