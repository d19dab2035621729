"""A fit's ways of being shown, as methods of `Fit`. Each imports its library only when it is called."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, cast

import pandas as pd
lazy from matplotlib.axes import Axes

from par_ppl.opinions.answers import COMPETITORS
lazy from par_ppl.notebook import plots
lazy from par_ppl.notebook.cards import fit_card
lazy from par_ppl.notebook.ldavis import prepare
lazy from par_ppl.notebook.sheets import export
lazy from par_ppl.results import Fit


def unit_of_scores(fit: Fit) -> str:
    unit = "rating points" if not fit.opinions or fit.scoring().in_points else "sentiment"
    return f"{unit} above the {'average item' if fit.encoding.sizes['item'] > 1 else "item's own average"}"


class Views:
    """A plot is drawn on `ax`, or on a new figure's, and returns it."""

    def plot_topics(self, topic: str | None = None, words: int = 8, *, ax: Axes | None = None) -> Axes:
        """Every topic's likeliest words, a row for each; or one topic's, with their intervals."""
        fit = cast("Fit", self)
        return plots.all_topics(fit, words, ax) if topic is None else plots.one_topic(fit, topic, words, ax)

    def plot_scorecard(
        self,
        item: object,
        against: int | Iterable[object] = COMPETITORS,
        *,
        group_by: str | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """An item's scores and their intervals. With `spar`, also its ranks and its competitors' means."""
        return plots.scorecard(cast("Fit", self), item, against, group_by, ax)

    def plot_trend(
        self,
        item: object = None,
        aspect: str | None = None,
        period: str = "year",
        *,
        group_by: str | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """The `trend` of one aspect, with its interval; or those of the few that are most mentioned."""
        return plots.trend(cast("Fit", self), item, aspect, period, group_by, ax)

    def plot_loss(self, *, ax: Axes | None = None) -> Axes:
        return plots.loss(cast("Fit", self), ax)

    def to_pyldavis(self, **options: Any) -> Any:
        """For `pyLDAvis.display` or `save_html`. `options` go to `pyLDAvis.prepare`.

        Its topics are numbered from 1 in the order of `topics()`, and `.topic_coordinates` has each one's `name`.
        """
        return prepare(cast("Fit", self), options)

    def to_excel(self, path: str | os.PathLike[str], sheets: Mapping[str, pd.DataFrame] | None = None) -> None:
        """Write the fit's tables to one workbook, whole or not at all. `sheets` adds tables of your own, by name."""
        export(cast("Fit", self), path, sheets or {})

    def _repr_html_(self) -> str:
        return fit_card(cast("Fit", self))
