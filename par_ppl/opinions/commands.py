"""The commands that ask a saved fit about aspects. None imports JAX."""

from argparse import Namespace
from textwrap import shorten

import pandas as pd

from par_ppl import display
from par_ppl.errors import InputError
from par_ppl.naming import told_apart
from par_ppl.opinions.evidence import tag_in_blocks
from par_ppl.opinions.scoring import FEWEST_MENTIONS
from par_ppl.reading import read_texts
from par_ppl.results import Fit
from par_ppl.terminal import visible

FILTERS = {
    "scores": ["item", "aspect", "group_by"],
    "importance": [],
    "polarity": [],
    "competitors": ["item", "group_by"],
    "trend": ["item", "aspect", "period", "group_by"],
    "sentences": ["item", "aspect", "period", "group_by"],
    "comparisons": ["item", "aspect", "group_by"],
}
WEAKEST, QUOTES, QUOTE_WIDTH = 3, 3, 200


def filters(options: Namespace) -> dict[str, str]:
    given = {name: value for name in FILTERS["trend"] if (value := getattr(options, name)) is not None}
    if wrong := [name for name in given if name not in FILTERS.get(options.table, [])]:
        raise InputError(f"The table {options.table} takes no --{wrong[0].replace('_', '-')}.")
    if options.table == "competitors" and "item" not in given:
        raise InputError("Say whose competitors, with --item.")
    return given


def tag(fit: Fit, options: Namespace) -> None:
    texts = read_texts(options.file, options.text_column, options.encoding, options.sheet)
    for number, table in enumerate(tag_in_blocks(fit.scoring(), texts, options.only, not options.no_split)):
        if options.csv:
            display.write_csv(table, header=not number)
        else:
            display.print_table(table, len(table))


def scorecard(fit: Fit, options: Namespace) -> None:
    item, how = options.item, {"group_by": options.group_by}
    rivals = options.against or fit.competitors(item, **how)["item"]
    card = fit.scorecard(item, rivals, **how)
    if options.csv:
        display.write_csv(card)
        return
    scoring = fit.scoring(**how)
    shown = told_apart(scoring.units.names, scoring.units.ids)
    names = ", ".join(shown[scoring.units.find(rival)] for rival in rivals) or "none with enough reviews"
    print(visible(shown[scoring.units.find(item)] + ("\n" if scoring.alone else f"\nCompetitors: {names}\n")))
    display.print_table(card.loc[:, :"mentions"] if scoring.alone else card)
    baseline = card["competitors"].mask(scoring.alone & (card["mentions"] >= FEWEST_MENTIONS), 0)
    gaps = (card["score"] - baseline).set_axis(card["aspect"])
    said = fit.sentences(item, **how) if (gaps < 0).any() else pd.DataFrame()
    for aspect, gap in gaps[gaps < 0].nsmallest(WEAKEST).items():
        print(visible(f"\n{aspect}: {-gap:.2f} {'below its own average' if scoring.alone else 'behind'}"))
        for sentence in said[(said["aspect"] == aspect) & (said["sentiment"] < 0)]["sentence"].head(QUOTES):
            print(visible(f"  {shorten(sentence, QUOTE_WIDTH)}"))
