"""Plots of a fit. They follow the user's matplotlib style, and change none of it."""

import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import font_manager, rcParams
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import offset_copy
from pylopdf_fonts_ko import sans_path
lazy from matplotlib import pyplot  # which chooses a backend

from par_ppl.errors import InputError
from par_ppl.naming import find_name
from par_ppl.notebook.views import unit_of_scores
from par_ppl.opinions.scorecards import TOO_FEW
from par_ppl.opinions.scoring import PERIODS
from par_ppl.terminal import visible, width
lazy from par_ppl.results import Fit

# Matplotlib takes each letter from the first family that has it, but only of the fonts that it knows.
font_manager.fontManager.addfont(sans_path())
KOREAN = font_manager.FontProperties(fname=sans_path()).get_name()

LONGEST_LABEL, LONGEST_WORD, LONGEST_TITLE = 32, 18, 60  # letters
ROW_HEIGHT, LETTER_WIDTH = 0.3, 0.075  # inches
MOST_TOPICS, MOST_LINES, MOST_TICKS = 100, 6, 8


def all_topics(fit: Fit, words: int, ax: Axes | None) -> Axes:
    """A grid, whose cells are shaded by probability and coloured by kind."""
    table = fit.topics(words)
    (row, names), (colour, kinds) = table["topic"].factorize(), table["kind"].factorize()
    if not 0 < len(names) <= MOST_TOPICS:
        raise InputError(
            f"A plot holds 1 to {MOST_TOPICS} topics, not {len(names):,}. Name one, or hide or unhide some."
        )
    column, cells = table["rank"].to_numpy() - 1, pd.Series(_labels(table["word"], LONGEST_WORD))
    widths = cells.map(width).groupby(column).max().to_numpy() + 2
    middles, labels = widths.cumsum() - widths / 2, _labels(names)
    ax = _axes(ax, LETTER_WIDTH * (widths.sum() + max(map(width, labels))) + 0.5, len(names))
    strengths = 0.05 + 0.6 * np.sqrt(table["probability"] / table["probability"].max())
    shades = [to_rgba(f"C{number}", strength) for number, strength in zip(colour, strengths, strict=True)]
    bars = ax.barh(row, widths[column] - 0.4, 0.9, (middles - widths / 2)[column] + 0.2, color=shades)
    for x, y, cell in zip(middles[column], row, cells, strict=True):
        ax.text(x, y, cell, ha="center", va="center", size="small", **_as_text())
    _name_rows(ax, labels)
    ax.set(xticks=[], xlim=(0, widths.sum()), xlabel="likeliest words; a stronger colour is likelier", frame_on=False)
    ax.tick_params(left=False)
    ax.grid(False)
    _legend(ax, [bars[first] for first in np.unique(colour, return_index=True)[1]], kinds)
    return ax


def one_topic(fit: Fit, topic: str, words: int, ax: Axes | None) -> Axes:
    table = fit.topics(words)
    name = find_name(topic, table["topic"].unique().tolist(), "topic")
    table = table[table["topic"] == name]
    ax = _axes(ax, 6, len(table))
    ax.barh(range(len(table)), table["probability"], xerr=_arms(table, "probability"), ecolor=rcParams["text.color"])
    _name_rows(ax, _labels(table["word"]))
    ax.set_xlabel("probability, with its 90% interval")
    return _titled(ax, name)


def scorecard(fit: Fit, item: object, against: int | Iterable[object], group_by: str | None, ax: Axes | None) -> Axes:
    if fit.opinions or group_by or not isinstance(against, int):
        card, name = fit.scorecard(item, against, group_by=group_by), _name(fit, item, group_by)
    else:
        name = find_name(item, fit.encoding.labels["item"].tolist(), "item")
        card = fit.scores().query("item == @name").assign(note="", rank=pd.NA, competitors=np.nan)
    card = card.sort_values("score", ascending=False, ignore_index=True)
    ax, sure = _axes(ax, 8, len(card)), card["note"] != TOO_FEW
    ax.axvline(0, color="gray", linewidth=0.6)
    marks: dict[str, Any] = {}
    for label, part, fill, strength in (
        ("score, 90% interval", card[sure], "full", 1),
        (TOO_FEW, card[~sure], "none", 0.5),
    ):
        if len(part):
            arms, colour = _arms(part, "score"), to_rgba("C0", strength)
            marks[label] = ax.errorbar(part["score"], part.index, xerr=arms, fmt="o", color=colour, fillstyle=fill)
    if len(ranked := card.dropna(subset="rank")):
        [marks["competitors' mean"]] = ax.plot(ranked["competitors"], ranked.index, "D", color="C1", markersize=5)
    for line in ranked.itertuples():
        rank = f"{line.rank} of {line.of}"
        ax.text(1.02, line.Index, rank, transform=ax.get_yaxis_transform(), va="center", size="small")
    _name_rows(ax, _labels(card["aspect"]))
    ax.set_xlabel(unit_of_scores(fit))
    _legend(ax, marks.values(), marks)
    return _titled(ax, name)


def trend(fit: Fit, item: object, aspect: str | None, period: str, group_by: str | None, ax: Axes | None) -> Axes:
    table = fit.trend(item, aspect, period, group_by=group_by)
    if table.empty:
        raise InputError("There is no trend to plot: none of those reviews has a date.")
    periods = pd.period_range(table["period"].iloc[0], table["period"].iloc[-1], freq=PERIODS[period]).astype("str")
    aspects = table.groupby("aspect")["mentions"].sum().nlargest(MOST_LINES).index
    ax, lines = _axes(ax, 8, 10), []
    ax.axhline(0, color="gray", linewidth=0.6)
    for name in aspects:
        own = table[table["aspect"] == name]
        places = periods.get_indexer(own["period"])
        lines += ax.plot(places, own["score"], marker=".")
        if len(aspects) == 1:
            ax.fill_between(places, own["low"], own["high"], color=lines[-1].get_color(), alpha=0.2, linewidth=0)
    step = -(-len(periods) // MOST_TICKS)
    ax.set_xticks(range(0, len(periods), step), periods[::step])
    ax.set_ylabel(unit_of_scores(fit))
    _legend(ax, lines, aspects)
    return _titled(ax, "all reviews" if item is None else _name(fit, item, group_by))


def loss(fit: Fit, ax: Axes | None) -> Axes:
    ax = _axes(ax, 6, 8)
    ax.plot(fit.steps, fit.losses, marker="." if len(fit.steps) < 50 else "")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    ax.set(xlabel="step", ylabel="loss")
    return _titled(ax, f"{fit.model_name}: {fit.status}")


def _axes(ax: Axes | None, inches: float, rows: int) -> Axes:
    if ax is not None:
        return ax

    return pyplot.subplots(figsize=(inches, 1.4 + ROW_HEIGHT * rows), layout="constrained")[1]


def _as_text() -> dict[str, Any]:
    """For users' words: "$5 or $6" is not a formula, and Korean has a font."""
    return {"fontfamily": [*rcParams["font.family"], KOREAN], "parse_math": False, "usetex": False}


def _labels(texts: Iterable[str], longest: int = LONGEST_LABEL) -> list[str]:
    plain = (visible(unicodedata.normalize("NFC", " ".join(text.split()))) for text in texts)
    return [text if len(text) <= longest else f"{text[: longest - 1]}…" for text in plain]


def _name(fit: Fit, item: object, group_by: str | None) -> str:
    scoring = fit.scoring(group_by)
    return scoring.units.names[scoring.units.find(item)]


def _arms(table: pd.DataFrame, column: str) -> np.ndarray:
    return np.abs(table[["low", "high"]].to_numpy().T - table[column].to_numpy())


def _name_rows(ax: Axes, labels: list[str]) -> None:
    ax.set_yticks(range(len(labels)), labels, **_as_text())
    ax.set_ylim(len(labels) - 0.5, -0.5)


def _legend(ax: Axes, marks: Iterable[Any], names: Iterable[str]) -> None:
    """Below the axes, where it hides nothing."""
    below = offset_copy(ax.transAxes, ax.get_figure(root=True), y=-30, units="points")
    place: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": below}
    legend = ax.legend(list(marks), _labels(names), ncols=3, frameon=False, fontsize="small", **place)
    for text in legend.get_texts():
        text.set(**_as_text())


def _titled(ax: Axes, title: str) -> Axes:
    ax.set_title(_labels([title], LONGEST_TITLE)[0], **_as_text())
    return ax
