"""`par-ppl analyze` and `par-ppl report`."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from par_ppl.archives import FIT
from par_ppl.errors import InputError
from par_ppl.invocation import public_name
from par_ppl.reading.opening import COMPRESSED
from par_ppl.report.page import Request, check_destination, write_report
from par_ppl.results import Fit
from par_ppl.terminal import say


def analyze(options: Namespace, fitted: Callable[[], Fit]) -> int:
    out, request = _page_of(options, options.file, (options.group_by or [None])[0])
    if options.keep_fit:
        FIT.check_destination(options.keep_fit)
        if Path(options.keep_fit).expanduser().resolve() == out.resolve():
            raise InputError(f"--out and --keep-fit both name {out}. Give each a file of its own.")
    fit = fitted()
    if fit.status == "interrupted":
        return 130
    _write(fit, out, request)
    return 0


def report(options: Namespace, fit: Fit) -> None:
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
