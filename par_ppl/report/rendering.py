"""The page's HTML, with its style, its scripts and their data inside it."""

import base64
import hashlib
import json
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from par_ppl.opinions.pooling import sums
from par_ppl.opinions.scoring import FEWEST_MENTIONS
from par_ppl.report.items import Items
from par_ppl.report.quotes import Comparisons, Quotes, sources
from par_ppl.report.topics import tones
from par_ppl.report.trends import Trends
from par_ppl.report.wording import Wording, plain
from par_ppl.settings import METHODS

MARK = Markup('<meta name="generator" content="par-ppl">')
SCRIPTS = ("elements", "table", "scorecard", "trends", "comparisons", "start")


def render(contents: dict[str, Any]) -> str:
    """The policy lets the browser run this style and this script, and fetch nothing."""
    folder = files(__package__)
    style = folder.joinpath("page.css").read_text("utf-8")
    script = "\n".join(folder.joinpath(f"{name}.js").read_text("utf-8") for name in SCRIPTS)
    policy = f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; img-src data:; "
    policy += "base-uri 'none'; form-action 'none'"
    environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    environment.filters |= {"plain": plain, "embedded": _embedded}
    known: dict[str, Any] = {"mark": MARK, "policy": policy, "style": Markup(style), "script": Markup(script)}
    known |= {"version": version("par-ppl"), "method": METHODS[contents["fit"].method], "fewest": FEWEST_MENTIONS}
    return environment.get_template("page.html").render(contents | known)


def script_data(
    items: Items, topics: pd.DataFrame, trends: Trends | None, comparisons: Comparisons | None, say: Wording
) -> dict[str, Any]:
    """An aspect is known by its number in `aspects`. `order` has those numbers as the page lists them."""
    numbers = pd.Index(items.aspects)
    data = {
        "phrases": say.phrases["script"],
        "aspects": [say.aspect(name) for name in items.aspects],
        "order": np.argsort(topics.index.get_indexer(numbers), kind="stable").tolist(),
        "general": topics["general"].reindex(numbers, fill_value=False).tolist(),
        "items": items.data(),
        "spread": items.spread,
        "alone": items.alone,
        "focused": items.focus is not None,
        "trends": trends and trends.data(items.aspects),
    }
    if scoring := items.scoring:
        tone = tones(scoring)[:, scoring.shown]
        for name, told in ("praise", tone > 0), ("complaints", tone < 0):
            data[name] = sums(told.astype(np.float32), items.codes)[items.units].astype(int).tolist()
    if scoring and comparisons:
        table = comparisons.table.assign(sentence=comparisons.table["sentence"].map(plain))
        about = table["place"].tolist(), numbers.get_indexer(table["aspect"]).tolist(), table["preference"]
        data["comparisons"] = list(zip(sources(scoring, table), *about, strict=True))
    return data


def quote_data(items: Items, quotes: Quotes | None) -> dict[int, list]:
    """By place: [aspect's number, side, sentence, rating, month]."""
    found: dict[int, list] = {}
    if quotes and items.scoring:
        table = quotes.of_cells
        aspects = pd.Index(items.aspects).get_indexer(table["aspect"]).tolist()
        lines = zip(table["place"], aspects, table["side"], sources(items.scoring, table), strict=True)
        for place, aspect, side, source in lines:
            found.setdefault(place, []).append([aspect, side, *source])
    return found


def _embedded(data: Any) -> Markup:
    """JSON that cannot end its script element. Jinja's own filter would spend six bytes on every apostrophe."""
    return Markup(json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c"))


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
