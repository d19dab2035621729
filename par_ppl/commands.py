"""What each command does. JAX is imported only by those that run a model."""

from argparse import Namespace
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import Any

import pandas as pd
lazy import jax

import par_ppl as pp
from par_ppl import columns, display
from par_ppl import command_steps as steps
from par_ppl.archives import FIT
from par_ppl.contract import TABLES
from par_ppl.errors import InputError
from par_ppl.gaps import tell_of_absent_columns, usable_rows
from par_ppl.terminal import say, visible
lazy from par_ppl.comparatives import commands as comparative_commands
lazy from par_ppl.opinions import commands as opinion_commands
lazy from par_ppl.posing import name_of
lazy from par_ppl.report import commands as report_commands


def demo(options: Namespace) -> None:
    steps.cache_compilation()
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

    scores = truth.beside(result)
    if len(scores):
        correlation = scores["score"].corr(scores["planted"])
        print(f"Scores correlate at {correlation:.2f} with the planted ones. For one restaurant:\n")
        display.print_table(scores[scores["item"] == scores["item"].iloc[0]])


def describe(options: Namespace) -> None:
    tell_of_absent_columns(reviews := steps.read(options))
    reviews, notes = usable_rows(reviews)
    for note, count in notes.items():
        if count:
            say(f"{count:,} {note}")
    summary = {
        "reviews": len(reviews),
        "reviews_with_text": (~columns.is_blank(reviews["text"])).sum(),
        "users": reviews["user"].nunique(),
        "items": reviews["item"].nunique(),
        "mean_rating": reviews["rating"].mean(),
    }
    _output(pd.DataFrame([summary]), options)


def fit(options: Namespace) -> int:
    if options.out:
        FIT.check_destination(options.out)  # before the fit, not after it
        options.checkpoints = options.checkpoints or Path(options.out).expanduser().parent
    if options.start:
        options.start = steps.load(options.start)
        if not (options.model or options.start.built_in):
            raise InputError(f"The fit to start from is of your own model, {options.start.model_name}. Give --model.")
        options.model = options.model or options.start.model_name
    if options.batch_size is not None:
        options.model = options.model or "par"  # SPAR's scores need the sentences
    _join_processes(options)
    result = steps.fitted(steps.to_fit(options), options)
    if not options.process:
        path = options.out and steps.keep(result, options.out)
        say(f"Saved to {path}." if path else "Not saved: give --out FIT to keep it.")
        if result.topic_sites:
            display.print_topics(result.topics(12))
    return 130 if result.status == "interrupted" else 0


def analyze(options: Namespace) -> int:
    return report_commands.analyze(options)


def report(options: Namespace) -> None:
    report_commands.report(options)


def _join_processes(options: Namespace) -> None:
    if (given := (options.coordinator, options.processes, options.process)) == (None, None, None):
        return
    if None in given or not 0 <= options.process < options.processes or ":" not in options.coordinator:
        raise InputError("Give --coordinator HOST:PORT, --processes N, and --process, from 0 to N - 1.")

    # By default the first process would listen on every network.
    jax.distributed.initialize(*given, coordinator_bind_address=options.coordinator)
    options.device = "all"


def search(options: Namespace) -> None:
    model, corpus, arguments = steps.to_fit(options)
    _output(pp.search(model, corpus, options.method or "map", folds=options.folds, **arguments), options)


def show(options: Namespace) -> None:
    result, filters = steps.to_ask(options.fit, options.model), opinion_commands.filters(options)
    if options.table == "topics":
        (display.write_csv if options.csv else display.print_topics)(result.topics(options.words))
    elif options.table in TABLES and options.table != "model":
        _output(getattr(result, options.table)(**filters), options)
    elif options.table in result.tables:
        _output(result.table(options.table), options)
    elif options.table == "model":
        steps.cache_compilation()
        outline = result.outline()
        if options.csv:
            display.write_csv(
                outline.sites.reset_index().map(lambda x: x if isinstance(x, str) else ", ".join(map(str, x)))
            )
        else:
            print(visible(str(outline)))
    else:
        raise InputError(
            f"No table is called {options.table!r}. Choose {', '.join(TABLES)}, or one of the "
            f"sites: {', '.join(result.tables)}."
        )


def scorecard(options: Namespace) -> None:
    opinion_commands.scorecard(steps.to_ask(options.fit), options)


def versus(options: Namespace) -> None:
    _output(steps.to_ask(options.fit).versus(*options.items, group_by=options.group_by), options)


def tag(options: Namespace) -> None:
    opinion_commands.tag(steps.load(options.fit), options)


def export(options: Namespace) -> None:
    steps.load(options.fit).to_excel(options.out)
    say(f"Wrote {options.out}.")


def add(options: Namespace) -> None:
    FIT.check_destination(options.out)
    steps.cache_compilation()
    result = steps.load(options.fit, options.model).fold_in(steps.read(options), name=options.name, date=options.date)
    steps.recorded(result, options).save(options.out)
    say(f"{result}\nSaved to {options.out}.")


def edit(options: Namespace) -> None:
    if not (options.rename or options.hide or options.unhide):
        raise InputError("Give --rename, --hide or --unhide.")
    hide, unhide = ([name for names in given for name in names.split(",")] for given in (options.hide, options.unhide))
    result = steps.load(options.fit).hide(*hide).unhide(*unhide).rename(dict(options.rename))
    steps.recorded(result, options).save(options.out or options.fit)
    say(f"Saved to {options.out or options.fit}. Hidden: {', '.join(result.hidden) or 'none'}.")


def predict(options: Namespace) -> None:
    steps.cache_compilation()
    result = steps.load(options.fit, options.model)
    table = result.predict(steps.read(options, ("user", "item")))
    if unknown := (~table["known_user"] | ~table["known_item"]).sum():
        say(f"{unknown:,} of the {len(table):,} rows have a new user or item, predicted from the prior.")
    _output(table, options)


def diagnose(options: Namespace) -> None:
    steps.cache_compilation()
    result = pp.load(options.fit, steps.find_model(options.model) if options.model else None)
    if options.topics:
        result.topics()  # says so if there are none
    diagnosis = result.diagnose(restarts=options.restarts)
    if options.topics or options.csv:
        _output(diagnosis.topics if options.topics else diagnosis.checks.reset_index(), options)
    else:
        print(visible(f"{result}\n\n{diagnosis}"))


def evaluate(options: Namespace) -> None:
    steps.cache_compilation()
    _output(steps.load(options.fit, options.model).evaluate(steps.read(options)).reset_index(), options)


def compare(options: Namespace) -> None:
    steps.cache_compilation()
    models, fits = list(map(steps.find_model, options.model)), {path: steps.load(path) for path in options.fits}
    for name in {fit.model_name for fit in fits.values() if not fit.built_in}:
        paths = [path for path, fit in fits.items() if fit.model_name == name and not fit.built_in]
        given: list[Any] = [model for model in models if name_of(model) == name] or [None]
        if len(given) not in (1, len(paths)):
            raise InputError(
                f"{len(paths)} fits are of a model called {name}. Give one --model, or one each, in order."
            )
        fits |= {path: replace(fits[path], model=model) for path, model in zip(paths, cycle(given))}
    _output(pp.compare(fits, folds=options.folds, seed=options.seed).reset_index(), options)


def comparatives(options: Namespace) -> None:
    if options.action != "find" and not getattr(options, "weights", None):
        steps.cache_compilation()
    getattr(comparative_commands, options.action)(options)


def _output(table: pd.DataFrame, options: Namespace) -> None:
    (display.write_csv if options.csv else display.print_table)(table)
