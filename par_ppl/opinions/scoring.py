"""Scores, for items, groups of items and periods."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from par_ppl.errors import InputError
from par_ppl.naming import find_name
from par_ppl.opinions.kept import Units
from par_ppl.opinions.pooling import Said, Spreads, pool, positive, spreads, standing, sums
from par_ppl.opinions.record import Opinions
from par_ppl.opinions.sub_ratings import calibrated
from par_ppl.tables import Z
lazy from par_ppl.results import Fit

FEWEST_MENTIONS = 5  # reviews; under this a score is mostly the prior's
PERIODS = {"year": "Y", "quarter": "Q", "month": "M"}
LEAST_SPREAD = 0.1  # of reviews' sentiment, which a handful of texts may understate


class Scores(NamedTuple):
    mean: Float[np.ndarray, "unit aspect"]
    variance: Float[np.ndarray, "unit aspect"]
    mentions: Int[np.ndarray, "unit aspect"]
    enough: np.ndarray


@dataclass(frozen=True, eq=False)
class Scoring:
    """Of a fit's items, or of the groups in one of its columns."""

    fit: "Fit"
    opinions: Opinions
    group_by: str | None

    @cached_property
    def aspects(self) -> pd.Index:
        return self.fit.encoding.labels_along(self.opinions.attribution.dim, self.opinions.heard.weight.shape[1])

    @cached_property
    def shown(self) -> np.ndarray:
        return np.flatnonzero(~self.aspects.isin(self.fit.hidden))

    @cached_property
    def units(self) -> Units:
        return Units.of(self.fit.rows.item, self.fit.encoding.labels["item"], self.opinions.reviews, self.group_by)

    @property
    def codes(self) -> Int[np.ndarray, " review"]:
        return self.units.codes

    def find_aspect(self, aspect: str) -> int:
        if (name := find_name(aspect, self.aspects.tolist(), "aspect")) in self.fit.hidden:
            raise InputError(f"The aspect {name!r} is hidden. Unhide it first.")
        return self.aspects.get_loc(name)

    @property
    def in_points(self) -> bool:
        """Whether scores are in rating points, and not in sentiment, which runs from −1 to 1.

        The rate between the two is learned from how items' ratings differ, or from sub-ratings.
        """
        encoding = self.fit.encoding
        return self.opinions.sub_ratings is not None or min(len(encoding.ratings), encoding.sizes["item"]) > 1

    @property
    def alone(self) -> bool:
        """Whether there is one item. Its scores are then measured from its own average over all aspects."""
        return len(self.units.ids) == 1

    @property
    def _one_item(self) -> bool:
        return self.fit.encoding.sizes["item"] == 1

    @cached_property
    def _said(self) -> Said:
        """Columns: each aspect's sentiment; that of all; any rating; and any sub-ratings as its words predict them."""
        weight, sentiment = self.opinions.heard[:2]
        whole, sub = weight.sum(1, float), self.opinions.sub_ratings
        others = [self.fit.rows.rating[:, None][:, : self.in_points]]
        if sub:
            others += [np.where(whole[:, None] > 0, sub.predicted, np.nan)]
        overall = np.einsum("ra,ra->r", weight, sentiment, dtype=float) / whole.clip(1e-9)
        values = np.column_stack([sentiment, overall, *others])
        return Said.of(values, np.column_stack([weight, whole, np.ones_like(np.hstack(others))]))

    @cached_property
    def _read(self) -> Float[np.ndarray, "column aspect+1"]:
        """A score is the rating, plus how far the aspect's sentiment is from that of all. Last is the rating alone."""
        said, item, count = self._said, self.fit.rows.item, len(self.aspects)
        read = np.eye(said.values.shape[1], count + 1)
        if not self.in_points:
            return read
        spread, points = self._spread, self._points
        read[:count] *= points
        read[count, :count], read[count, count], read[count + 1] = -points, 0, 1
        if sub := self.opinions.sub_ratings:
            levels = pool(said, item, spread, np.eye(len(read)))[0]
            read[:, sub.aspects] = read[:, -1:] + calibrated(read[:, sub.aspects] - read[:, -1:], levels, sub, item)
        return read

    @cached_property
    def _spread(self) -> Spreads:
        return spreads(self._said, self.fit.rows.item)

    @cached_property
    def _points(self) -> float:
        """How many of the scores' units one of sentiment is worth."""
        if not self.in_points:
            return 1.0
        if self._one_item and (sub := self.opinions.sub_ratings):  # how sub-ratings follow their aspects' sentiment
            said = self._said
            weights = said.weights[:, sub.aspects] * ~np.isnan(sub.observed)
            apart = Said.of(said.values[:, sub.aspects] - said.values[:, [len(self.aspects)]], weights).values
            slope = np.nansum(weights * apart * sub.observed) / max(np.sum(weights * apart**2), LEAST_SPREAD**2)
            return max(slope, 0)
        pair = slice(len(self.aspects), len(self.aspects) + 2)
        between, total = (np.sqrt(x.diagonal()[pair]) for x in (self._spread.between, np.add(*self._spread)))
        return min(between[1] / (between[0] + 1e-9), 1.5 * total[1] / max(total[0], LEAST_SPREAD))

    @cached_property
    def _standing(self) -> tuple[Float[np.ndarray, " aspect"], Float[np.ndarray, " aspect"]]:
        """The mean and variance of how far each aspect is above the others, in all the reviews together."""
        weight, sentiment = (x.astype(float) for x in self.opinions.heard[:2])
        values = self._points * (sentiment - (weight * sentiment).sum() / max(weight.sum(), 1e-9))
        least = max(self._points, 1) * LEAST_SPREAD
        mean, variance = standing(values, weight, least)
        if sub := self.opinions.sub_ratings:
            rated, doubt = standing(np.nan_to_num(sub.observed), 1.0 * ~np.isnan(sub.observed), least)
            variance += np.mean((rated - mean[sub.aspects]) ** 2 + doubt)  # how far words miss, where that is known
            mean[sub.aspects], variance[sub.aspects] = rated, doubt
        return mean, variance

    def _scores(self, mean: np.ndarray, variance: np.ndarray, unit: np.ndarray) -> Scores:
        """From what the texts say. A unit's own sub-ratings then correct that, and tell how wrong it may be."""
        told = (mentioned := self.opinions.heard.mentioned).copy()
        if sub := self.opinions.sub_ratings:
            errors = Said.of(sub.observed - (mean[:, sub.aspects] - mean[:, -1:])[unit], np.ones(sub.observed.shape))
            shift, doubt = pool(errors, unit, spreads(errors, unit), np.eye(len(sub.aspects)))
            mean[:, sub.aspects], variance[:, sub.aspects] = mean[:, sub.aspects] + shift, variance[:, -1:] + doubt
            told[:, sub.aspects] |= errors.weights > 0
        if self.alone:
            mean[:, :-1], variance[:, :-1] = mean[:, :-1] + self._standing[0], variance[:, :-1].clip(self._standing[1])
        mentions, tellers = (sums(x.astype(float), unit).astype(int) for x in (mentioned, told))
        return Scores(mean[:, :-1], variance[:, :-1], mentions, tellers >= FEWEST_MENTIONS)

    @cached_property
    def scores(self) -> Scores:
        spread = self._spread if self.group_by is None else spreads(self._said, self.codes)
        return self._scores(*pool(self._said, self.codes, spread, self._read), self.codes)

    def table(self, scores: Scores, units: np.ndarray, **labels: pd.Index) -> pd.DataFrame:
        """A row for each of the units and each aspect that is not hidden."""
        mean, variance, mentions, enough = (x[np.ix_(units, self.shown)].ravel() for x in scores)
        cells = {name: index[units].repeat(len(self.shown)) for name, index in labels.items()}
        cells |= {"aspect": np.tile(self.aspects[self.shown], len(units)), "score": mean}
        cells |= {"low": mean - Z * variance**0.5, "high": mean + Z * variance**0.5}
        return pd.DataFrame(cells | {"mentions": mentions, "enough": enough})

    def all_scores(self, item: object = None) -> pd.DataFrame:
        ids, names = self.units.ids, self.units.names
        chosen = np.arange(len(ids)) if item is None else np.array([self.units.find(item)])
        table = self.table(self.scores, chosen, item=ids)
        return table if names is ids else table.assign(name=names[chosen].repeat(len(self.shown)))

    def periods(self, period: str) -> pd.Series:
        """Each review's."""
        if "date" not in self.opinions.reviews:
            raise InputError("The fit has no dates. Fit again with --date-column NAME, or date='NAME' in Python.")
        if period not in PERIODS:
            raise InputError(f"A period must be one of {', '.join(PERIODS)}; not {period!r}.")
        return self.opinions.reviews["date"].dt.to_period(PERIODS[period])

    def trend(self, item: object, period: str) -> pd.DataFrame:
        """With no item, it is the whole corpus's."""
        return self.trends(None if item is None else [self.units.find(item)], period).drop(columns="unit")

    def trends(self, units: list[int] | None, period: str) -> pd.DataFrame:
        """Of each `unit`, or of the corpus. A period with few mentions stays near the unit's own score."""
        when, periods = self.periods(period).factorize(sort=True)
        codes = np.zeros_like(self.codes) if units is None else self.codes
        unit, cells = pd.factorize(codes.astype(np.int64) * (len(periods) + 1) + when + 1, sort=True)
        said, read = self._said, self._read
        lasting, passing = spreads(said, codes), spreads(said, unit)
        level, doubt = pool(said, codes, lasting, np.hstack([np.eye(len(read)), read]))
        said = said._replace(values=said.values - level[codes, : len(read)])
        change = positive(passing.between - lasting.between * (units is not None), passing.within.diagonal() ** 0.5)
        change += 0.01 * passing.within  # so that no period is certain to be like the rest
        mean, variance = pool(said, unit, passing._replace(between=change), read)
        whose, when = np.divmod(cells, len(periods) + 1)
        found = self._scores(mean + level[whose, len(read) :], variance + doubt[whose, len(read) :], unit)
        labels = pd.Index(["", *periods.astype("str")])[when]
        wanted = np.flatnonzero(np.isin(whose, units or 0) & (when > 0))
        return self.table(found, wanted, unit=pd.Index(whose), period=labels)
