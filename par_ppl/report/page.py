"""From a fit to the report's file."""

import os
from html import escape
from pathlib import Path
from typing import NamedTuple

from par_ppl.archives import replacing
from par_ppl.errors import InputError
from par_ppl.report.arguments import LANGUAGES
from par_ppl.results import Fit
from par_ppl.settings import check_whole

MARK = '<meta name="generator" content="par-ppl">'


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
    """A page may replace another report, but no other file, even one that is named *.html."""
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise InputError(f"Cannot write {path}. Its folder must exist and be writable.")
    if path.is_file() and os.access(path, os.R_OK):
        with path.open("rb") as file:
            if not (start := file.read(256)) or MARK.encode() in start:
                return
    if path.exists():
        raise InputError(f"{path} exists and is not a par-ppl report, so it is left as it is. Choose another name.")


def write_report(fit: Fit, destination: str | os.PathLike[str], request: Request) -> None:
    request.check()
    check_destination(path := Path(destination).expanduser())
    page = f'<!doctype html><meta charset="utf-8">{MARK}<p>{escape(str(fit))}</p>{fit.topics().to_html()}'
    with replacing(path) as file:
        file.write(page.encode())
