"""The items that the page holds, with their scores and competitors."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from par_ppl.contract import ITEM_PROPERTIES, TOPICS_SUFFIX
from par_ppl.corpus import NO_ID
from par_ppl.errors import InputError
from par_ppl.gaps import ONLY_ITEM
from par_ppl.naming import distinctiveness, told_apart
from par_ppl.opinions.answers import COMPETITORS
from par_ppl.opinions.kept import Units
from par_ppl.opinions.pooling import sums
from par_ppl.opinions.scorecards import likest, properties_of
from par_ppl.opinions.scoring import FEWEST_MENTIONS, Scores, Scoring
from par_ppl.report.wording import plain
from par_ppl.results import Fit
from par_ppl.tables import Z

MOST_ITEMS = 3000
MOST_CELLS = 30_000  # items times aspects
MAIN_KIND = 0.3  # the weight from which a property is said to be an item's kind
SENTIMENT_SPREAD = 0.3
WORDS = 10  # that are shown for a topic
DECIMALS = 4  # enough that rounding seldom ties two ranks


@dataclass(frozen=True, eq=False)
class Items:
    """A unit is one of the fit's items, or of its groups. A place is a unit's number on the page."""

    fit: Fit
    group_by: str | None = None
    own: object = None

    @cached_property
    def scoring(self) -> Scoring | None:
        return self.fit.scoring(self.group_by) if self.fit.opinions or self.group_by else None

    @cached_property
    def _all(self) -> Units:
        if self.scoring:
            return self.scoring.units
        return Units.of(self.fit.rows.item, self.fit.encoding.labels["item"], pd.DataFrame(), None)

    @property
    def codes(self) -> Int[np.ndarray, " review"]:
        return self._all.codes

    @property
    def ids(self) -> pd.Index:
        return self._all.ids

    @property
    def alone(self) -> bool:
        return len(self.ids) == 1

    @property
    def rated(self) -> bool:
        """Whether there are ratings that differ."""
        return len(self.fit.encoding.ratings) > 1

    @property
    def in_points(self) -> bool:
        """Otherwise any scores are in sentiment."""
        return self.scoring.in_points if self.scoring else self.rated

    @property
    def spread(self) -> float:
        """Of single reviews, in the scores' unit: the measure of whether a difference is large."""
        return self.fit.encoding.rating_sd if self.in_points else SENTIMENT_SPREAD

    @cached_property
    def reviews(self) -> Int[np.ndarray, " unit"]:
        return np.bincount(self.codes)

    @cached_property
    def focus(self) -> int | None:
        """The unit that was asked for. It takes the first place."""
        return None if self.own is None else self._all.find(self.own)

    @cached_property
    def aspects(self) -> list[str]:
        if self.scoring:
            return self.scoring.aspects[self.scoring.shown].tolist()
        return [] if self._table is None else self._table["aspect"].unique().tolist()

    @cached_property
    def units(self) -> Int[np.ndarray, " place"]:
        """The most reviewed, as many as a page can hold."""
        order = np.lexsort([-self.reviews, np.arange(len(self.ids)) != self.focus])
        return order[: min(MOST_ITEMS, MOST_CELLS // max(len(self.aspects), 1))]

    @cached_property
    def places(self) -> Int[np.ndarray, " review"]:
        """−1 for a review of a unit that is left out."""
        return pd.Index(self.units).get_indexer(self.codes)

    @cached_property
    def names(self) -> list[str]:
        return told_apart(self._all.names[self.units].map(plain), self.ids[self.units].map(plain)).tolist()

    @cached_property
    def unscored(self) -> str | None:
        """Why there are no scores."""
        if not self.scoring and (self.alone or not self.in_points):
            return "one_item" if self.alone else "no_ratings"
        return "no_scores" if self._table is None or not self.aspects else None

    @cached_property
    def _table(self) -> pd.DataFrame | None:
        with suppress(InputError):  # it says that the model gives none
            table = self.fit.scores(group_by=self.group_by).astype({"aspect": "str"})
            if not table.duplicated(["item", "aspect"]).any():  # a model of one's own may have further axes
                return table.set_index(["item", "aspect"], drop=False)
        return None

    @cached_property
    def cells(self) -> dict[str, Float[np.ndarray, "place aspect"]]:
        """`score`, `low`, `high`, `mentions` and `enough`. Without sentences, every review counts as a mention."""
        if self.unscored or self._table is None:
            return {}
        wanted = pd.MultiIndex.from_product([self.ids[self.units], self.aspects])
        table = self._table.reindex(wanted)
        if not self.scoring:
            reviews = self.reviews[self.units].repeat(len(self.aspects))
            table = table.assign(mentions=reviews, enough=reviews >= FEWEST_MENTIONS)
        names = "score", "low", "high", "mentions", "enough"
        return {name: table[name].to_numpy().reshape(len(self.units), -1) for name in names}

    @property
    def scores(self) -> Scores:
        score, low, high, mentions, enough = self.cells.values()
        return Scores(score, ((high - low) / (2 * Z)) ** 2, mentions, enough)

    @cached_property
    def properties(self) -> pd.DataFrame:
        """Each unit's weights, hidden ones too. A model may have none."""
        if self.fit.tables.keys().isdisjoint(ITEM_PROPERTIES):
            return pd.DataFrame(index=range(len(self.ids)))
        dims = self.fit.tables[self.fit.property_site].dims
        if len(dims) != 2 or dims[0] != "item":
            return pd.DataFrame(index=range(len(self.ids)))
        weights = properties_of(self.fit, self.codes)
        return pd.DataFrame(weights, columns=self.fit.encoding.labels_along(dims[1], weights.shape[1]).astype("str"))

    @cached_property
    def word_weights(self) -> pd.DataFrame:
        return _word_weights(self.fit)

    @cached_property
    def kinds(self) -> pd.Series:
        """Each unit's main property, or "" if none stands out."""
        if self.properties.empty or self.alone:
            return pd.Series("", range(len(self.ids)))
        main = self.properties.idxmax(axis=1)
        main = main.where((self.properties.max(axis=1) >= MAIN_KIND) & ~main.isin(self.fit.hidden), "")
        return main if self.fit.encoding.streamed else main.where(self._speak_of(main), "")

    def _speak_of(self, kinds: pd.Series) -> np.ndarray:
        """Whether each unit uses its kind's words more than the corpus does.

        One property tends to take in every item that fits no other, and its words are untrue of those.
        """
        counts, weights = self.fit.rows.counts, self.word_weights.droplevel("kind")
        frequency = counts.sum(0).clip(1)
        expected, used = sums(counts.sum(1), self.codes) / frequency.sum(), np.full(len(kinds), np.inf)
        for kind in weights.index.intersection(kinds.unique()):
            top = np.argsort(-weights.loc[kind].to_numpy())[:WORDS]
            shares = np.bincount(top, 1 / frequency[top] / len(top), len(frequency))
            used = np.where(kinds == kind, sums(counts @ shares, self.codes), used)
        return used > expected

    @cached_property
    def rivals(self) -> list[list[int]]:
        """Each place's competitors, among those on the page."""
        if self.properties.empty or not self.cells:
            return [[] for _ in self.units]
        properties, reviews = self.properties.to_numpy()[self.units], self.reviews[self.units]
        return [likest(properties, reviews, own, COMPETITORS)[0].tolist() for own in range(len(self.units))]

    def data(self) -> dict[str, Any]:
        """For the page's scripts, a list by place."""
        ratings = pd.Series(self.fit.rows.rating).groupby(self.codes).mean().to_numpy()
        about = {"names": ["" if name in (NO_ID, ONLY_ITEM) else name for name in self.names], "rivals": self.rivals}
        about |= {"ids": self.ids[self.units].map(plain).tolist(), "kinds": self.kinds[self.units].map(plain).tolist()}
        about |= {"reviews": self.reviews[self.units].tolist(), "ratings": rounded(ratings[self.units])}
        return about | {name: rounded(values) for name, values in self.cells.items()}


def _word_weights(fit: Fit) -> pd.DataFrame:
    """Each word's distinctiveness, by `kind` and `topic`, for the topics that are shown."""
    sites = [site for site in fit.topic_sites if site != f"background{TOPICS_SUFFIX}"]
    words = fit.encoding.labels["word"]
    index = [(site.removesuffix(TOPICS_SUFFIX), name) for site in sites for name in fit.topic_names(site)]
    topics = np.concatenate([np.zeros((0, len(words))), *(fit.tables[x].value.reshape(-1, len(words)) for x in sites)])
    frequency = topics.sum(0) * fit.encoding.n_tokens if fit.encoding.streamed else fit.rows.counts.sum(0)
    labels = pd.MultiIndex.from_tuples(index, names=["kind", "topic"])
    return pd.DataFrame(distinctiveness(topics, frequency), labels, words).drop(fit.hidden, level=1, errors="ignore")


def rounded(values: Any) -> list:
    """As JSON can hold them, with null for what is not a number."""
    values = np.asarray(values)
    if values.dtype.kind != "f":
        return values.astype(int).tolist()
    return np.ma.masked_invalid(values.astype(float).round(DECIMALS)).tolist()
