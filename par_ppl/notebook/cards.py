"""What a notebook shows for a corpus, a fit and a diagnosis."""

from collections.abc import Iterable

import pandas as pd
from jinja2 import Environment, PackageLoader

from par_ppl.gaps import cannot_tell
from par_ppl.terminal import visible
lazy from par_ppl.corpus import Corpus
lazy from par_ppl.diagnosis import Diagnosis
lazy from par_ppl.results import Fit

MOST_ROWS = 40
SHOWN_WORDS = 10
LANGUAGES = {"en": "English", "ko": "Korean", None: "your own words"}

_templates = Environment(
    loader=PackageLoader("par_ppl.notebook", ""), autoescape=True, finalize=lambda x: visible(str(x))
)


def corpus_card(corpus: Corpus) -> str:
    ratings = corpus.reviews["rating"].dropna()
    commonest = pd.Series(corpus.frequency, corpus.vocabulary).nlargest(SHOWN_WORDS).index
    rows = [
        ("language", LANGUAGES[corpus.language]),
        ("ratings", f"{ratings.min():g} to {ratings.max():g}, mean {ratings.mean():.2f}" if len(ratings) else "none"),
        ("commonest words", ", ".join(commonest) or "none"),
        *((f"{count:,}", note) for note, count in corpus.notes.items()),
    ]
    return _card(repr(corpus).splitlines()[0], rows)


def fit_card(fit: Fit) -> str:
    topics = fit.topics(SHOWN_WORDS).groupby(["topic", "kind"], sort=False)["word"] if fit.topic_sites else ()
    rows = [(name, kind, ", ".join(words)) for (name, kind), words in topics]
    rows += [(name, "hidden", "") for name in fit.hidden]
    warnings = [] if fit.converged else ["Do not rely on this fit yet. Its diagnose() says what to do."]
    return _card(repr(fit), rows, ["topic", "kind", "likeliest words"], [*warnings, *cannot_tell(fit).values()])


def diagnosis_card(diagnosis: Diagnosis) -> str:
    checks = diagnosis.checks[["verdict", "finding", "advice"]].replace({"verdict": {"problem": "PROBLEM"}})
    return _card(repr(diagnosis).splitlines()[0], checks.itertuples(), ["check", "verdict", "finding", "next"])


def _card(title: str, rows: Iterable[Iterable[str]], header: Iterable[str] = (), warnings: Iterable[str] = ()) -> str:
    rows = list(rows)
    shown = {"rows": rows[:MOST_ROWS], "more": max(len(rows) - MOST_ROWS, 0)}
    return _templates.get_template("card.html").render(title=title, header=header, warnings=warnings, **shown)
