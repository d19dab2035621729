"""What each command does. JAX is imported only by those that run a model."""

import importlib.util
import inspect
import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import Any

import pandas as pd

import par_ppl as pp
from par_ppl import columns, display
from par_ppl.archives import FIT
from par_ppl.contract import MODELS, TABLES, TOPIC_DIMS
from par_ppl.errors import InputError
from par_ppl.gaps import cannot_tell, tell_of_absent_columns, usable_rows
from par_ppl.reading import read_table
from par_ppl.terminal import say, visible
from par_ppl.word_lists import read_word_list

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

    scores = truth.beside(result)
    if len(scores):
        correlation = scores["score"].corr(scores["planted"])
        print(f"Scores correlate at {correlation:.2f} with the planted ones. For one restaurant:\n")
        display.print_table(scores[scores["item"] == scores["item"].iloc[0]])


def describe(options: Namespace) -> None:
    tell_of_absent_columns(reviews := _read(options))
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
        options.start = _load(options.start)
        if not (options.model or options.start.built_in):
            raise InputError(f"The fit to start from is of your own model, {options.start.model_name}. Give --model.")
        options.model = options.model or options.start.model_name
    if options.batch_size is not None:
        options.model = options.model or "par"  # SPAR's scores need the sentences
    _join_processes(options)
    result = _fitted(options)
    if not options.process:
        say(f"Saved to {_keep(result, options.out)}." if options.out else "Not saved: give --out FIT to keep it.")
        if result.topic_sites:
            display.print_topics(result.topics(12))
    return 130 if result.status == "interrupted" else 0


def _keep(result: "pp.Fit", destination: str) -> Path:
    """After Ctrl-C it goes beside any fit that is already there, which may be the better one."""
    path = Path(destination).expanduser()
    if result.status == "interrupted" and path.exists():
        path = path.with_suffix(".interrupted.fit")
    result.save(path)
    return path


def _fitted(options: Namespace) -> "pp.Fit":
    model, corpus, arguments = _to_fit(options)
    result = _recorded(pp.fit(model, corpus, options.method, **arguments), options)
    say(str(result))
    return result


def _recorded(result: "pp.Fit", options: Namespace) -> "pp.Fit":
    return replace(result, commands=[*result.commands, options.invocation])


def analyze(options: Namespace) -> int:
    from par_ppl.report import commands

    def fitted() -> "pp.Fit":
        result = _fitted(options)
        if options.keep_fit:
            say(f"Saved the fit to {_keep(result, options.keep_fit)}.")
        return result

    return commands.analyze(options, fitted)


def report(options: Namespace) -> None:
    from par_ppl.report import commands

    _cache_compilation()
    commands.report(options, _load(options.fit, options.model))


def _join_processes(options: Namespace) -> None:
    if (given := (options.coordinator, options.processes, options.process)) == (None, None, None):
        return
    if None in given or not 0 <= options.process < options.processes or ":" not in options.coordinator:
        raise InputError("Give --coordinator HOST:PORT, --processes N, and --process, from 0 to N - 1.")
    import jax

    # By default the first process would listen on every network.
    jax.distributed.initialize(*given, coordinator_bind_address=options.coordinator)
    options.device = "all"


def search(options: Namespace) -> None:
    model, corpus, arguments = _to_fit(options)
    _output(pp.search(model, corpus, options.method or "map", folds=options.folds, **arguments), options)


def _to_fit(options: Namespace) -> tuple[Callable[..., Any], "pp.Corpus", dict[str, Any]]:
    options.model = options.model or "spar"
    text = {name: getattr(options, name) for name in ("language", "tagger", "preset")}
    text |= {name: read_word_list(path) for name in ("dictionary", "stop_words") if (path := getattr(options, name))}
    text["built_in_stop_words"] = not options.no_built_in_stop_words
    if options.aspect_words:
        from par_ppl.naming import read_aspect_words

        options.aspect_words = read_aspect_words(options.aspect_words)
        phrases = [entry for words in options.aspect_words.values() for entry in words if " " in entry]
        text["dictionary"] = [*text.get("dictionary", ()), *phrases]
    model, arguments = _model_and_arguments(options)
    say(str(corpus := _corpus(options, text)))
    return model, corpus, arguments


def _corpus(options: Namespace, text: dict[str, Any]) -> "pp.Corpus":
    if getattr(options, "batch_size", None) is None:
        return pp.Corpus.from_frame(_read(options), **text)
    if text.pop("preset") != "default":
        raise InputError("--batch-size takes only the default preset.")
    how = _named(options) | {"encoding": options.encoding, "sheet": options.sheet}
    return pp.Corpus.stream(options.file, batch_size=options.batch_size, **how, **text)


def _model_and_arguments(options: Namespace) -> tuple[Callable[..., Any], dict[str, Any]]:
    _cache_compilation()
    model, own = _find_model(options.model), dict(options.option)
    accepted = inspect.signature(pp.fit).parameters.keys()
    if taken := own.keys() & {*accepted, "folds"}:
        raise InputError(f"--option is for the model's options, and {', '.join(taken)} is the fit's.")
    given = {name: getattr(options, name, None) for name in (*TOPIC_DIMS.values(), *accepted - {"model", "method"})}
    given |= {"fixed": dict(options.fix) or None, "polarity": dict(given["polarity"] or ()) or None}
    return model, own | {name: value for name, value in given.items() if value is not None}


def show(options: Namespace) -> None:
    from par_ppl.opinions import commands

    result, filters = _to_ask(options.fit, options.model), commands.filters(options)
    if options.table == "topics":
        (display.write_csv if options.csv else display.print_topics)(result.topics(options.words))
    elif options.table in TABLES and options.table != "model":
        _output(getattr(result, options.table)(**filters), options)
    elif options.table in result.tables:
        _output(result.table(options.table), options)
    elif options.table == "model":
        _cache_compilation()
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
    from par_ppl.opinions import commands

    commands.scorecard(_to_ask(options.fit), options)


def versus(options: Namespace) -> None:
    _output(_to_ask(options.fit).versus(*options.items, group_by=options.group_by), options)


def tag(options: Namespace) -> None:
    from par_ppl.opinions import commands

    commands.tag(_load(options.fit), options)


def export(options: Namespace) -> None:
    _load(options.fit).to_excel(options.out)
    say(f"Wrote {options.out}.")


def add(options: Namespace) -> None:
    FIT.check_destination(options.out)
    _cache_compilation()
    result = _load(options.fit, options.model).fold_in(_read(options), name=options.name, date=options.date)
    _recorded(result, options).save(options.out)
    say(f"{result}\nSaved to {options.out}.")


def edit(options: Namespace) -> None:
    if not (options.rename or options.hide or options.unhide):
        raise InputError("Give --rename, --hide or --unhide.")
    hide, unhide = ([name for names in given for name in names.split(",")] for given in (options.hide, options.unhide))
    result = _load(options.fit).hide(*hide).unhide(*unhide).rename(dict(options.rename))
    _recorded(result, options).save(options.out or options.fit)
    say(f"Saved to {options.out or options.fit}. Hidden: {', '.join(result.hidden) or 'none'}.")


def predict(options: Namespace) -> None:
    _cache_compilation()
    result = _load(options.fit, options.model)
    table = result.predict(_read(options, ("user", "item")))
    if unknown := (~table["known_user"] | ~table["known_item"]).sum():
        say(f"{unknown:,} of the {len(table):,} rows have a new user or item, predicted from the prior.")
    _output(table, options)


def diagnose(options: Namespace) -> None:
    _cache_compilation()
    result = pp.load(options.fit, _find_model(options.model) if options.model else None)
    if options.topics:
        result.topics()  # says so if there are none
    diagnosis = result.diagnose(restarts=options.restarts)
    if options.topics or options.csv:
        _output(diagnosis.topics if options.topics else diagnosis.checks.reset_index(), options)
    else:
        print(visible(f"{result}\n\n{diagnosis}"))


def evaluate(options: Namespace) -> None:
    _cache_compilation()
    _output(_load(options.fit, options.model).evaluate(_read(options)).reset_index(), options)


def compare(options: Namespace) -> None:
    from par_ppl.posing import name_of

    _cache_compilation()
    models, fits = list(map(_find_model, options.model)), {path: _load(path) for path in options.fits}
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
    from par_ppl.comparatives import commands

    if options.action != "find" and not getattr(options, "weights", None):
        _cache_compilation()
    getattr(commands, options.action)(options)


def _read(options: Namespace, roles: tuple[str, ...] = columns.ROLES) -> pd.DataFrame:
    return read_table(options.file, _named(options, roles), options.encoding, sheet=options.sheet)


def _named(options: Namespace, roles: tuple[str, ...] = columns.ROLES) -> dict[str, str | None]:
    return {role: getattr(options, f"{role}_column") for role in roles}


def _load(path: str, model: str | None = None) -> "pp.Fit":
    result = pp.load(path, _find_model(model) if model else None)
    if not result.converged:
        say(f"par-ppl: warning: this fit had not converged: {result.status} at step {result.steps[-1]}.")
    return result


def _to_ask(path: str, model: str | None = None) -> "pp.Fit":
    """With what changes the meaning of its answers."""
    result = _load(path, model)
    for role, caveat in cannot_tell(result).items():
        if role != "user":
            say(caveat)
    return result


def _output(table: pd.DataFrame, options: Namespace) -> None:
    (display.write_csv if options.csv else display.print_table)(table)


def _find_model(name: str) -> Callable[..., Any]:
    from par_ppl.posing import BUILT_IN

    if name in BUILT_IN:
        return BUILT_IN[name]
    file, _, function = name.rpartition(":")
    path = Path(file).expanduser()
    spec = importlib.util.spec_from_file_location(f"par_ppl_model_{path.stem}", path)
    if spec is None or spec.loader is None:
        raise InputError(f"Unknown model {name!r}. Choose {', '.join(MODELS)} or FILE.py:NAME.")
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
