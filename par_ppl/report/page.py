"""From a fit to the report's file."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from par_ppl import terminal
from par_ppl.archives import check_replaceable, replacing
from par_ppl.errors import InputError
from par_ppl.report import account
from par_ppl.report.arguments import LANGUAGES
from par_ppl.report.findings import findings
from par_ppl.report.items import Items
from par_ppl.report.quotes import choose_comparisons, choose_quotes
from par_ppl.report.rendering import MARK, quote_data, render, script_data
from par_ppl.report.topics import describe_topics
from par_ppl.report.trends import find_trends
from par_ppl.report.wording import Wording, plain
from par_ppl.results import Fit
from par_ppl.settings import check_whole


class Request(NamedTuple):
    """`Fit.report` says what each means."""

    language: str | None = None
    title: str | None = None
    item: object = None
    group_by: str | None = None
    restarts: int | None = None
    progress: bool = True
    source: str = ""
    """The input's name, for the default title."""
    command: str | None = None
    """The one that asked for the page, unless the fit has it already."""

    def check(self) -> None:
        if self.language not in (None, *LANGUAGES):
            raise InputError(f"A report's language must be {' or '.join(LANGUAGES)}, not {self.language!r}.")
        check_whole(0, restarts=self.restarts or 0)


def check_destination(path: Path) -> None:
    def is_report(old: Path) -> bool:
        with old.open("rb") as file:
            return MARK.encode() in file.read(256)

    check_replaceable(path, "par-ppl report", is_report)


def write_report(fit: Fit, destination: str | os.PathLike[str], request: Request) -> None:
    request.check()
    check_destination(path := Path(destination).expanduser())
    pa.default_memory_pool().release_unused()  # Arrow holds on to what the texts took, long after they are freed
    page = render(_contents(fit, request, path.name))
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))


def _contents(fit: Fit, request: Request, name: str) -> dict[str, Any]:
    reader = fit.encoding.reader
    items = Items(fit, request.group_by, request.item)
    say = Wording(request.language or (reader.language if reader else "en"), items.in_points)
    scoring, _ = items.scoring, items.focus  # a mistaken column or item is told before the slow steps
    dates = scoring.opinions.reviews.get("date", pd.Series()).dropna() if scoring else pd.Series()
    quoting = scoring if scoring and reader and len(scoring.shown) else None

    tell = terminal.say if request.progress else lambda _: None
    tell("Checking the fit...")
    trust = account.judge(fit, request.restarts, request.progress)
    tell("Choosing what the report shows...")
    topics = describe_topics(items, trust.unstable)
    quotes, comparisons = (
        (choose_quotes(items, quoting), choose_comparisons(items, quoting)) if quoting else (None, None)
    )
    trends = find_trends(items, scoring) if scoring and len(dates) else None

    source = plain(request.source)
    arguments = {key: getattr(request, key) for key in ("language", "title", "item", "group_by", "restarts")}
    commands = [*fit.commands, *filter(None, [request.command])]
    calls = [] if request.source else [account.report_call(name, arguments)]
    if not fit.commands:
        calls = [account.fit_call(fit), *calls]
    return {
        "say": say,
        "fit": fit,
        "heading": plain(request.title or "") or say(f"page.title{'_of' * bool(source)}", source=source),
        "items": items,
        "dates": dates,
        "ratings": pd.Series(fit.rows.rating).dropna(),
        "topics": topics,
        "quotes": quotes,
        "trends": trends,
        "comparisons": comparisons,
        "trust": trust,
        "findings": findings(items, topics, quotes, trends, say),
        "steps": [*commands, *calls] if fit.commands else [*calls, *commands],
        "seeds": account.seed_words(fit),
        "data": script_data(items, topics, trends, comparisons, say),
        "quoted": quote_data(items, quotes),
    }
