"""The questions that a fit of sentences answers, as methods of `Fit`."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, cast

import pandas as pd

from par_ppl.errors import InputError
from par_ppl.opinions import evidence, scorecards
from par_ppl.opinions.scoring import Scoring
lazy from par_ppl.results import Fit

COMPETITORS = 10


class Answers:
    """An `item` is an id or a display name; or, with `group_by`, a value of that column."""

    @cached_property
    def _scorings(self) -> dict[str | None, Scoring]:
        return {}

    def scoring(self, group_by: str | None = None) -> Scoring:
        fit = cast("Fit", self)
        if fit.opinions is None:
            raise InputError(
                f"That needs a model that draws an aspect once a sentence, such as spar; not {fit.model_name}."
            )
        return self._scorings.setdefault(group_by, Scoring(fit, fit.opinions, group_by))

    def scorecard(
        self, item: object, against: int | Iterable[object] = COMPETITORS, *, group_by: str | None = None
    ) -> pd.DataFrame:
        """`aspect, score, low, high, mentions`; its `rank` `of` so many; the `competitors`' mean; and a `note`.

        The `verdict` is "wins" or "loses" where it is 95% sure to be above or below that mean.
        `against` lists the competitors, or says how many of the likest to take. Only those with enough
        mentions of an aspect are ranked on it.
        """
        return scorecards.scorecard(self.scoring(group_by), item, against)

    def competitors(self, item: object, count: int = COMPETITORS, *, group_by: str | None = None) -> pd.DataFrame:
        """The items whose properties are most like its own: `item, name, likeness, reviews`."""
        return scorecards.competitors(self.scoring(group_by), item, count)

    def versus(self, item: object, other: object, *, group_by: str | None = None) -> pd.DataFrame:
        """Worst first: `aspect, score, other, difference, low, high, chance_behind, verdict`, and both `mentions`."""
        return scorecards.versus(self.scoring(group_by), item, other)

    def importance(self) -> pd.DataFrame:
        """`aspect, effect, low, high, praised, complained, note`.

        The effect is how much higher a review rates when it praises the aspect than when it complains of it.
        """
        return scorecards.importance(self.scoring())

    def trend(
        self, item: object = None, aspect: str | None = None, period: str = "year", *, group_by: str | None = None
    ) -> pd.DataFrame:
        """The scores of an item, or of all, in each "year", "quarter" or "month": `period`, then as `scores`."""
        return self._on(aspect, self.scoring(group_by).trend(item, period))

    def sentences(
        self, item: object = None, aspect: str | None = None, period: str | None = None, *, group_by: str | None = None
    ) -> pd.DataFrame:
        """Those behind a figure, worst first: `review, item`, any `date`, `rating, aspect, sentiment, sentence`.

        `period` is one of a trend's, such as "2024Q1".
        """
        return evidence.behind(self.scoring(group_by), item, aspect, period)

    def comparisons(
        self, item: object = None, aspect: str | None = None, *, group_by: str | None = None
    ) -> pd.DataFrame:
        """The comparative sentences, by aspect. Each has its relation's `preference`, and the side `preferred`."""
        return self._on(aspect, evidence.comparisons(self.scoring(group_by), item))

    def tag(self, texts: Any, only: str | Iterable[str] | None = None, *, split: bool = True) -> pd.DataFrame:
        """Of a string, of many, or of a table's texts: `row, sentence, aspect, probability, sentiment`.

        The aspect is the likeliest, or the likeliest of `only`; a seed word settles it. It is blank if that one is
        hidden, or if no word is known and there is no `only`. Sentiment runs from −1 to 1. With
        `split=False`, each text is one sentence.
        """
        return pd.concat(evidence.tag_in_blocks(self.scoring(), texts, only, split), ignore_index=True)

    def polarity(self) -> pd.DataFrame:
        """What each word of the vocabulary adds to a sentence's sentiment, worst first: `word, weight, uses`."""
        scoring = self.scoring()
        words, sentiment = scoring.fit.encoding.labels["word"], scoring.opinions.sentiment
        table = pd.DataFrame({"word": words, "weight": sentiment.of_words(words)})
        return table.assign(uses=scoring.fit.rows.counts.sum(0).astype(int)).sort_values("weight", ignore_index=True)

    def _on(self, aspect: str | None, table: pd.DataFrame) -> pd.DataFrame:
        if aspect is None:
            return table
        scoring = self.scoring()
        return table[table["aspect"] == scoring.aspects[scoring.find_aspect(aspect)]].reset_index(drop=True)
