"""What each command does. JAX is imported only by those that run a model."""

import importlib.util
import inspect
import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

import par_ppl as pp
from par_ppl import columns, display, storage
from par_ppl.corpus import usable_rows
from par_ppl.errors import InputError
from par_ppl.reading import read_table
from par_ppl.terminal import say

CACHE_BYTES = 2**28


def demo(options: Namespace) -> None:
    _cache_compilation()
    if options.seed < 0:
        raise InputError("seed must be 0 or more.")
    say("Drawing restaurant reviews from PAR, with planted cuisines and aspects...")
    truth = pp.simulate_restaurants(seed=options.seed)
    corpus = pp.Corpus.from_frame(truth.reviews)
    counts: dict[str, Any] = {"properties": len(truth.factors["property"]), "aspects": len(truth.factors["aspect"])}
    print(f"{corpus}\n\nFor example:")
    for row in truth.reviews.head(2).itertuples():
        print(f"  {row.user} gave {row.item} {row.rating:.0f} stars: {' '.join(row.text.split()[:9])} ...")
    result = pp.fit(pp.models.par, corpus, seed=options.seed, device=options.device, **counts)
    print(f"\n{result}\n")

    matching = pp.match_factors(result, truth.factors)
    names = matching.pairs.drop_duplicates("topic").set_index("topic")["reference"]
    topics = result.topics(7)
    display.print_topics(topics.assign(topic=topics["topic"] + " = " + topics["topic"].map(names).fillna("?")))
    right = matching.recovered
    print(f"\nRecovered {right} of the {sum(counts.values())} planted factors on the right side, property or aspect.")

    scores = result.scores().assign(aspect=lambda table: table["aspect"].map(names))
    scores = scores.merge(truth.scores.stack().rename("planted"), left_on=["item", "aspect"], right_index=True)
    if len(scores):
        correlation = scores["score"].corr(scores["planted"])
        print(f"Scores correlate at {correlation:.2f} with the planted ones. For one restaurant:\n")
        display.print_table(scores[scores["item"] == scores["item"].iloc[0]])


def describe(options: Namespace) -> None:
    reviews, notes = usable_rows(columns.standardise(_read(options), required=columns.ROLES))
    for note, count in notes.items():
        if count:
            say(f"{count:,} {note}")
    summary = {
        "reviews": len(reviews),
        "reviews_with_text": (reviews["text"].str.strip() != "").sum(),
        "users": reviews["user"].nunique(),
        "items": reviews["item"].nunique(),
        "mean_rating": reviews["rating"].mean(),
    }
    _output(pd.DataFrame([summary]), options)


def fit(options: Namespace) -> int:
    if options.out:
        storage.check_destination(options.out)  # before the fit, not after it
    _cache_compilation()
    model = _find_model(options.model)
    own = dict(options.option)
    if taken := own.keys() & inspect.signature(pp.fit).parameters.keys():
        raise InputError(f"--option is for the model's options, and {', '.join(taken)} is the fit's.")
    given = {
        name: getattr(options, name) for name in ("properties", "aspects", "topics", "max_steps", "device", "kernel")
    }
    own |= {name: value for name, value in given.items() if value is not None}
    corpus = pp.Corpus.from_frame(_read(options), language=options.language, preset=options.preset)
    say(str(corpus))
    result = pp.fit(model, corpus, options.method, seed=options.seed, **own)
    say(str(result))
    if options.out:
        result.save(options.out)
    say(f"Saved to {options.out}." if options.out else "Not saved: give --out FIT to keep it.")
    if result.topic_sites:
        display.print_topics(result.topics(12))
    return 130 if result.status == "interrupted" else 0


def show(options: Namespace) -> None:
    result = _load(options.fit)
    if options.table == "topics":
        (display.write_csv if options.csv else display.print_topics)(result.topics(options.words))
    elif options.table in ("properties", "scores", "users"):
        _output(getattr(result, options.table)(), options)
    elif options.table in result.tables:
        _output(result.table(options.table), options)
    else:
        raise InputError(
            f"No table is called {options.table!r}. Choose topics, properties, scores, users, or one of the "
            f"sites: {', '.join(result.tables)}."
        )


def predict(options: Namespace) -> None:
    _cache_compilation()
    result = _load(options.fit, options.model)
    table = result.predict(_read(options, ("user", "item")))
    if unknown := (~table["known_user"] | ~table["known_item"]).sum():
        say(f"{unknown:,} of the {len(table):,} rows have a new user or item, predicted from the prior.")
    _output(table, options)


def _read(options: Namespace, roles: tuple[str, ...] = columns.ROLES) -> pd.DataFrame:
    return read_table(options.file, {role: getattr(options, f"{role}_column") for role in roles}, options.encoding)


def _load(path: str, model: str | None = None) -> "pp.Fit":
    result = pp.load(path, _find_model(model) if model else None)
    if not result.converged:
        say(f"par-ppl: warning: this fit had not converged: {result.status} at step {result.steps[-1]}.")
    return result


def _output(table: pd.DataFrame, options: Namespace) -> None:
    (display.write_csv if options.csv else display.print_table)(table)


def _find_model(name: str) -> Callable[..., Any]:
    if name in pp.models.__all__:
        return getattr(pp.models, name)
    file, _, function = name.rpartition(":")
    path = Path(file).expanduser()
    spec = importlib.util.spec_from_file_location(f"par_ppl_model_{path.stem}", path)
    if spec is None or spec.loader is None:
        raise InputError(f"Unknown model {name!r}. Choose {', '.join(pp.models.__all__)} or FILE.py:NAME.")
    if not path.is_file():
        raise InputError(f"The model's file, {file}, does not exist.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.resolve().parent))  # for the modules beside it
    spec.loader.exec_module(module)
    if not callable(model := getattr(module, function, None)):
        raise InputError(f"{file} has no function called {function!r}.")
    return model


def _cache_compilation() -> None:
    """The command owns its process, and so may change JAX's settings. The library never does."""
    import jax
    import platformdirs

    if jax.config.jax_compilation_cache_dir is None:
        jax.config.update("jax_compilation_cache_dir", str(platformdirs.user_cache_path("par-ppl") / "jax"))
        jax.config.update("jax_compilation_cache_max_size", CACHE_BYTES)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
