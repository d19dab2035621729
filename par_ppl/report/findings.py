"""What the page opens with. A finding is made only if its 90% intervals bear it out."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from markupsafe import Markup

from par_ppl.opinions.scorecards import ranking
from par_ppl.opinions.scoring import FEWEST_MENTIONS
from par_ppl.report.items import Items
from par_ppl.report.quotes import Quotes
from par_ppl.report.trends import Trends
from par_ppl.report.wording import Wording
from par_ppl.tables import Z

MOST_NAMED = 3
FEWEST_REVIEWS = 30  # behind a figure that a finding compares
SLIGHT = 0.05  # of reviews' spread: in a large corpus, less than this is certain but of no interest


class Finding(NamedTuple):
    section: str
    """Where on the page its evidence is."""
    headline: Markup
    detail: Markup
    quote: str | None = None


def findings(
    items: Items, topics: pd.DataFrame, quotes: Quotes | None, trends: Trends | None, say: Wording
) -> list[Finding]:
    sound = topics[topics["named"] | ~(topics["general"] | topics["unstable"])]
    aspects = sound.dropna(subset="mentions")
    columns = [n for n, name in enumerate(items.aspects) if name in sound.index or name not in topics.index]
    found = [*_own_item(items, columns, say), *_importance(aspects, say)]
    if quotes:
        found += _opinions(aspects, len(items.codes), quotes, say)
    found += _own_aspects(items, columns, say) if items.alone else _leaders(items, columns, aspects, say)
    if trends:
        found += _changes(items, trends, aspects.index, say)
    return [*found, *_kinds(items, sound, say)]


def _foremost(value: pd.Series, low: pd.Series, high: pd.Series) -> list[str]:
    """The highest, and those that cannot be told from it. None, if that is too many to name or is all of them."""
    order = value.dropna().sort_values(ascending=False, kind="stable").index
    tied = [name for name in order if high[name] >= low[order[0]]]
    return tied if len(tied) <= min(MOST_NAMED, len(order) - 1) else []


def _own_item(items: Items, columns: list[int], say: Wording) -> Iterator[Finding]:
    if items.focus is None or not items.cells or not items.rivals[0]:
        return
    card = ranking(items.scores, 0, items.rivals[0]).set_axis(items.aspects).assign(score=items.scores.mean[0])
    card = card.iloc[columns].assign(gap=lambda x: (x["score"] - x["competitors"]).abs())
    card, name = card.sort_values("gap", ascending=False), say.names(items.names[:1])
    for verdict in "loses", "wins":
        if len(part := card[card["verdict"] == verdict]):
            key = verdict if len(part) <= MOST_NAMED else f"{verdict}_most"
            aspects, top = _aspects(part.index[:MOST_NAMED], say), part.iloc[0]
            figures = {"gap": top["gap"], "rank": top["rank"], "of": top["of"]}
            yield Finding(
                "scorecard",
                say(f"findings.{key}", item=name, aspects=aspects, count=len(part)),
                say(f"findings.{verdict}_gap", aspect=_aspects(part.index[:1], say), **figures),
            )
    if not card["verdict"].isin(["loses", "wins"]).any():
        yield Finding("scorecard", say("findings.level", item=name), say("findings.level_detail"))


def _own_aspects(items: Items, columns: list[int], say: Wording) -> Iterator[Finding]:
    """Of the only item, whose scores are measured from its own average."""
    if not items.cells:
        return
    card = pd.DataFrame({name: values[0] for name, values in items.cells.items()}, items.aspects)
    card = card.iloc[columns].query("enough").sort_values("score")
    for key, part in ("weak", card.query("high < 0")), ("strong", card.query("low > 0")[::-1]):
        if len(part):
            detail = say(f"findings.{key}_gap", aspect=say.names(part.index[:1]), gap=abs(part["score"].iloc[0]))
            yield Finding("scorecard", say(f"findings.{key}", aspects=say.names(part.index[:MOST_NAMED])), detail)


def _importance(aspects: pd.DataFrame, say: Wording) -> Iterator[Finding]:
    if aspects["effect"].isna().all():
        return
    names = _foremost(aspects["effect"], aspects["low"], aspects["high"])
    top = aspects.loc[aspects["effect"].idxmax()]
    if top["low"] > 0:
        key = "findings.matters" if names else "findings.matters_among"
        yield Finding(
            "topics",
            say(key, aspects=say.names(names or [top.name])),
            say("findings.effect", aspect=say.names([top.name]), effect=top["effect"]),
        )


def _opinions(aspects: pd.DataFrame, reviews: int, quotes: Quotes, say: Wording) -> Iterator[Finding]:
    told: set[str] = set()
    for column, side in ("complaints", -1), ("praise", 1):
        counts = aspects[column][aspects[column] >= FEWEST_MENTIONS].sort_values(ascending=False)
        if counts.empty:
            continue
        doubt = Z * np.sqrt(counts * (1 - counts / reviews))
        names, top = _foremost(counts, counts - doubt, counts + doubt), counts.index[0]
        told |= set(names or [top]) if side < 0 else set()
        detail = say(f"findings.{column}_share", aspect=say.names([top]), share=counts[top] / reviews)
        detail += say("findings.reviews", count=int(counts[top]))
        if then := [name for name in counts.index[:MOST_NAMED] if name not in (names or [top])]:
            detail += say("findings.then", aspects=say.names(then))
        key = f"findings.{column}" if names else f"findings.{column}_among"
        headline = say(key, aspects=say.names(names or [top]))
        yield Finding("topics", headline, detail, quotes.of_topics[top].get(side, [None])[0])

    taking_sides = aspects["complaints"] + aspects["praise"]
    lead = aspects["complaints"] - aspects["praise"] - Z * np.sqrt(taking_sides)
    sore = (lead / taking_sides)[(lead > 0) & (taking_sides >= FEWEST_REVIEWS) & ~aspects.index.isin(told)]
    if len(sore := sore.nlargest(MOST_NAMED)):
        top = aspects.loc[sore.index[0]]
        counts = {name: int(top[name]) for name in ("complaints", "praise")}
        yield Finding(
            "topics",
            say("findings.sore", aspects=say.names(sore.index)),
            say("findings.sore_counts", aspect=say.names([top.name]), **counts),
            quotes.of_topics[top.name].get(-1, [None])[0],
        )


def _leaders(items: Items, columns: list[int], aspects: pd.DataFrame, say: Wording) -> Iterator[Finding]:
    """On the aspect that goes most with the rating; or, if that is unknown, on which most items stand out."""
    if not (items.cells and columns):
        return
    score, low, high, _, enough = items.cells.values()
    sure = {"above": np.where(enough, low, 0), "below": np.where(enough, -high, 0)}
    column = max(columns, key=lambda n: sum((bound[:, n] > 0).sum() for bound in sure.values()))
    if aspects["effect"].notna().any():
        column = items.aspects.index(aspects["effect"].idxmax())
    counts, parts = {}, []
    for side, bound in sure.items():
        counts[side] = int((bound[:, column] > 0).sum())
        if len(places := np.argsort(-bound[:, column], kind="stable")[: min(counts[side], MOST_NAMED)]):
            each = (say.names([items.names[n]]) + f" ({score[n, column]:+.2f})".replace("-", "−") for n in places)
            parts.append(say(f"findings.{side}", items=Markup(", ").join(each)))
    if parts:
        parts.append(say("findings.ranked", count=int(enough[:, column].sum())))
        headline = say("findings.differ", aspect=_aspects([items.aspects[column]], say), **counts)
        yield Finding("items", headline, Markup("<br>").join(parts))


def _changes(items: Items, trends: Trends, aspects: pd.Index, say: Wording) -> Iterator[Finding]:
    """Between the first and the last period with a fair share of the reviews, which are not chosen by their figures."""
    reviews = trends.ratings.query("covered")["reviews"]
    if len(periods := reviews.index[reviews >= max(FEWEST_REVIEWS, reviews.mean() / 4)]) < 2:
        return
    first, last = periods[0], periods[-1]

    def clear(before: pd.DataFrame, after: pd.DataFrame, spread: float) -> pd.Series:
        change = after["score"] - before["score"]
        apart = (after["low"] > before["high"]) | (after["high"] < before["low"])
        return change[apart & (change.abs() > SLIGHT * spread)]

    ratings = [trends.ratings.loc[[when]].set_axis([0]) for when in (first, last)]
    by_period = trends.of_corpus.set_index("aspect")
    early, late = (by_period[by_period["period"] == when].reindex(aspects) for when in (first, last))
    moved, overall = clear(early, late, items.spread), clear(ratings[0], ratings[1], items.fit.encoding.rating_sd)
    details = []
    if len(overall):
        before, after = (table["score"].item() for table in ratings)
        details.append(say("findings.rating_moved", first=first, last=last, before=before, after=after))
    for way, part in ("rose", moved[moved > 0]), ("fell", -moved[moved < 0]):
        if len(part):
            details.append(say(f"findings.aspect_{way}", aspect=say.names([part.idxmax()]), change=part.max()))
    if details:
        key = "opinions_moved" if overall.empty else "ratings_rose" if overall.item() > 0 else "ratings_fell"
        details += [say("findings.mix")] * (not items.alone)
        yield Finding("trends", say(f"findings.{key}", first=first, last=last), Markup(" ").join(details))


def _kinds(items: Items, topics: pd.DataFrame, say: Wording) -> Iterator[Finding]:
    if len(counts := topics["items"][topics["items"] > 1].nlargest(MOST_NAMED)) > 1:
        each = (say("findings.kind", kind=say.names([name]), count=count) for name, count in counts.items())
        detail = say("findings.largest_kinds", kinds=Markup(", ").join(each))
        yield Finding("kinds", say("findings.kinds", count=items.kinds[items.kinds != ""].nunique()), detail)


def _aspects(names: pd.Index | list[str], say: Wording) -> Markup:
    return say.names(say.aspect(name) for name in names)
