"""`par-ppl analyze` and `par-ppl report`."""

from argparse import Namespace
from pathlib import Path, PurePosixPath

import pandas as pd

from par_ppl import command_steps as steps
from par_ppl.archives import FIT
from par_ppl.errors import InputError
from par_ppl.invocation import public_name
from par_ppl.opinions.kept import Units, chosen_columns, kept_columns
from par_ppl.reading.opening import COMPRESSED
from par_ppl.report.page import Request, check_destination, write_report
from par_ppl.results import Fit
from par_ppl.terminal import say


def analyze(options: Namespace) -> int:
    out, request = _page_of(options, options.file, (options.group_by or [None])[0])
    if options.keep_fit:
        FIT.check_destination(options.keep_fit)
        if Path(options.keep_fit).expanduser().resolve() == out.resolve():
            raise InputError(f"--out and --keep-fit both name {out}. Give each a file of its own.")
    job = steps.to_fit(options)
    if options.item is not None:
        request = request._replace(item=own_item(options, job.corpus.reviews))
    fit = steps.fitted(job, options)
    del job  # the corpus is half of the memory
    if options.keep_fit:
        say(f"Saved the fit to {steps.keep(fit, options.keep_fit)}.")
    if fit.status == "interrupted":
        return 130
    _write(fit, out, request)
    return 0


def own_item(options: Namespace, reviews: pd.DataFrame) -> str:
    """The id of `analyze`'s `--item`, from the file alone, so that a mistyped name is told before the fit."""
    groups = (options.group_by or [])[:1]
    kept = kept_columns(reviews, chosen_columns(reviews, groups, options.name))
    codes, ids = reviews["item"].factorize()
    units = Units.of(codes, ids, kept, next(iter(groups), None))
    return units.ids[units.find(options.item)]


def report(options: Namespace) -> None:
    steps.cache_compilation()
    fit = steps.load(options.fit, options.model)
    out, request = _page_of(options, options.fit, options.group_by)
    _write(fit, out, request._replace(command=options.invocation))


def _page_of(options: Namespace, source: str, group_by: str | None) -> tuple[Path, Request]:
    name = PurePosixPath(public_name(source))
    stem = PurePosixPath(name.stem).stem if name.suffix.lower() in (*COMPRESSED, ".zip") else name.stem
    out = Path(options.out or f"{stem or 'report'}.html").expanduser()
    request = Request(options.page_language, options.title, options.item, group_by, options.restarts, source=stem)
    request.check()
    check_destination(out)
    return out, request


def _write(fit: Fit, out: Path, request: Request) -> None:
    write_report(fit, out, request)
    say(f"Wrote {out} ({out.stat().st_size / 1e6:.1f} MB). Open it in a browser.")
