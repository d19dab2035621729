"""The command line's grammar, and how it ends. It imports nothing slow until a command runs."""

import argparse
import ast
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from par_ppl.errors import ConvergenceWarning, InputError, ModelError
from par_ppl.terminal import say

FILE_HELP = "CSV, TSV, JSON lines or Parquet; a path or a URL"
OWN_MODEL = "FILE.py:NAME"


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    gc.set_threshold(200_000)  # importing and tracing make millions of objects, and little garbage
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        from par_ppl import commands

        with warnings.catch_warnings():
            warnings.simplefilter("always", ConvergenceWarning)
            warnings.showwarning = lambda message, *_, **__: say(f"par-ppl: warning: {message}")
            code = getattr(commands, options.command)(options)
        sys.stdout.flush()
    except (InputError, ModelError) as error:
        say(f"par-ppl: error: {' '.join(str(error).splitlines())}")
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return code or 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="par-ppl", description="Find properties, aspects and scores in reviews.")
    parser.add_argument("--version", action="version", version=f"par-ppl {version('par-ppl')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *, csv: bool = False) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        if csv:
            added.add_argument("--csv", action="store_true", help="write CSV to standard output")
        return added

    demo = command("demo", "simulate restaurant reviews, fit them, and show what was recovered")
    _add_running(demo)

    describe = command("describe", "count a file's reviews, users and items", csv=True)
    _add_file(describe)

    fit = command("fit", "fit a model to a file of reviews, and print its topics")
    _add_file(fit)
    fit.add_argument("--out", metavar="FIT", help="where to save the fit")
    fit.add_argument("--method", choices=["map"], default="map")
    fit.add_argument("--max-steps", type=int, metavar="N", help="stop here even if not converged")
    fit.add_argument("--kernel", choices=["numba", "xla"], help="default: the faster on the device")
    _add_running(fit)
    model = fit.add_argument_group("the model")
    model.add_argument("--model", default="par", help=f"par (default), hft, lda or {OWN_MODEL}")
    for name, letter, users in ("properties", "P", "par"), ("aspects", "A", "par"), ("topics", "K", "hft and lda"):
        model.add_argument(f"--{name}", type=int, metavar=letter, help=f"for {users}; default: to suit the corpus")
    model.add_argument(
        "--option",
        type=_option,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="any other option of the model, such as paper=true or documents=user",
    )
    text = fit.add_argument_group("the text")
    text.add_argument("--language", default="en", help="default: en")
    text.add_argument("--preset", choices=["default", "paper"], default="default", help="paper drops short reviews")

    show = command("show", "print a table of a saved fit", csv=True)
    show.add_argument("fit", metavar="FIT")
    show.add_argument("table", metavar="TABLE", help="topics, properties, scores, users, or the name of a site")
    show.add_argument("--words", type=int, default=15, metavar="N", help="words for each topic (default: 15)")

    predict = command("predict", "predict a rating for each row of a file", csv=True)
    predict.add_argument("fit", metavar="FIT")
    _add_file(predict)
    predict.add_argument("--model", metavar=OWN_MODEL, help="the model again, if it was your own")
    return parser


def _add_running(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    parser.add_argument("--device", choices=["cpu", "gpu"], help="default: a GPU if there is one")


def _add_file(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)
    group = parser.add_argument_group("the file", "Columns with usual names are found without these.")
    for role in ("user", "item", "rating", "text"):
        group.add_argument(f"--{role}-column", metavar="NAME")
    group.add_argument("--encoding", default="utf-8", help="default: utf-8")


def _option(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    try:
        literal = ast.literal_eval(value.capitalize() if value.lower() in ("true", "false", "none") else value)
    except (ValueError, SyntaxError):
        literal = value
    return name.replace("-", "_"), literal
