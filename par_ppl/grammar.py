"""The commands' arguments and help. It imports nothing slow."""

import argparse
import ast
from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version
from typing import Any

from par_ppl.contract import MODELS, TABLES
from par_ppl.report.arguments import add_page_arguments
from par_ppl.settings import METHODS, Settings
from par_ppl.tagging import DEFAULT_TAGGERS, TAGGERS

FILE_HELP = "CSV, Excel, JSON or Parquet, compressed or not; a path or a URL"
DICTIONARY_HELP = "words or phrases to keep whole, one on a line"
ROLES = ("user", "item", "rating", "text")
OWN_MODEL = "FILE.py:NAME"
MANY: dict[str, Any] = {"action": "append", "default": []}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="par-ppl", description="Find properties, aspects and scores in reviews.")
    parser.add_argument("--version", action="version", version=f"par-ppl {version('par-ppl')}")
    command = partial(_add_command, parser.add_subparsers(dest="command", required=True, metavar="COMMAND"))

    demo = command("demo", "simulate restaurant reviews, fit them, and show what was recovered")
    _add_running(demo)

    analyze = command("analyze", "read a file of reviews, fit it, and write a report to send on")
    add_page_arguments(analyze, of_file=True)
    _add_file(analyze)
    _add_fitting(analyze, int, "default: to suit the corpus")
    _add_scorecards(analyze)

    describe = command("describe", "count a file's reviews, users and items", csv=True)
    _add_file(describe)

    fit = command("fit", "fit a model to a file of reviews, and print its topics")
    _add_file(fit)
    fit.add_argument("--out", metavar="FIT", help="where to save the fit")
    _add_fitting(fit, int, "default: to suit the corpus")
    large = fit.add_argument_group("long fits")
    large.add_argument("--start", metavar="FIT", help="an older fit to start from")
    large.add_argument("--checkpoints", metavar="FOLDER", help="where to keep them; default: beside --out")
    large.add_argument("--batch-size", type=int, metavar="N", help="stream the file, and fit by minibatch SVI")
    large.add_argument("--coordinator", metavar="HOST:PORT", help="split the reviews across several processes")
    large.add_argument("--processes", type=int, metavar="N", help="how many there are")
    large.add_argument("--process", type=int, metavar="I", help="which this is, from 0; the first saves the fit")
    _add_scorecards(fit)

    report = command("report", "write a saved fit's report, as one HTML file")
    report.add_argument("fit", metavar="FIT")
    add_page_arguments(report, of_file=False)
    _add_own_model(report)

    show = command("show", "print a table of a saved fit", csv=True)
    show.add_argument("fit", metavar="FIT")
    show.add_argument("table", metavar="TABLE", help=f"{', '.join(TABLES)}, or a site's name")
    show.add_argument("--words", type=int, default=15, metavar="N", help="words for each topic (default: 15)")
    show.add_argument("--item", help="an id or a display name")
    show.add_argument("--aspect")
    show.add_argument("--period", help="for trend: year, quarter or month. For sentences: such as 2024 or 2024Q1")
    _add_own_model(show)
    _add_answers(command, show)

    predict = command("predict", "predict a rating for each row of a file", csv=True)
    predict.add_argument("fit", metavar="FIT")
    _add_file(predict)
    _add_own_model(predict)

    diagnose = command("diagnose", "say whether to believe a fit, and what to do next", csv=True)
    diagnose.add_argument("fit", metavar="FIT")
    diagnose.add_argument("--restarts", type=int, default=2, metavar="N", help="default: 2; 0 fits nothing again")
    diagnose.add_argument("--topics", action="store_true", help="print each topic's share and stability instead")
    _add_own_model(diagnose)

    evaluate = command("evaluate", "score a fit on held-out reviews", csv=True)
    evaluate.add_argument("fit", metavar="FIT")
    _add_file(evaluate)
    _add_own_model(evaluate)

    compare = command("compare", "compare fits of one corpus by cross-validation", csv=True)
    compare.add_argument("fits", metavar="FIT", nargs="+")
    compare.add_argument("--folds", type=int, default=5, metavar="K", help="default: 5")
    compare.add_argument("--seed", type=int, default=0, metavar="N")
    compare.add_argument("--model", metavar=OWN_MODEL, **MANY, help="each model of your own again")

    search = command("search", "choose the numbers of topics by cross-validation", csv=True)
    _add_file(search)
    search.add_argument("--folds", type=int, default=3, metavar="K", help="default: 3")
    _add_fitting(search, _numbers, "the numbers to try, such as 4,8,16")

    _add_comparatives(command("comparatives", "find sentences that compare, in Korean or English"))
    return parser


def _add_answers(command: Callable[..., argparse.ArgumentParser], show: argparse.ArgumentParser) -> None:
    def on_fit(name: str, summary: str, *, csv: bool = False) -> argparse.ArgumentParser:
        added = command(name, summary, csv=csv)
        added.add_argument("fit", metavar="FIT")
        return added

    scorecard = on_fit("scorecard", "an item's scores and ranks among its competitors", csv=True)
    scorecard.add_argument("item", metavar="ITEM", help="an id or a display name")
    scorecard.add_argument("--against", nargs="+", metavar="ITEM", help="default: the 10 with the likest properties")
    versus = on_fit("versus", "where one item loses to another", csv=True)
    versus.add_argument("items", metavar="ITEM", nargs=2)
    for each in show, scorecard, versus:
        each.add_argument("--group-by", metavar="COLUMN", help="take its groups as the items; fit must have kept it")

    tag = on_fit("tag", "give each sentence of a file its aspect and sentiment", csv=True)
    _add_texts(tag)
    tag.add_argument("--only", metavar="A,B,C", help="choose among these aspects")

    export = on_fit("export", "write a fit's tables to one Excel workbook")
    export.add_argument("--out", required=True, metavar="BOOK.xlsx")

    add = on_fit("add", "fold new reviews, items and users into a fit, without fitting it again")
    _add_file(add)
    _add_kept_columns(add)
    _add_own_model(add)
    edit = on_fit("edit", "rename or hide topics")
    edit.add_argument("--rename", type=_pair, metavar="OLD=NEW", **MANY)
    for name in "hide", "unhide":
        edit.add_argument(f"--{name}", metavar="TOPIC", **MANY)
    add.add_argument("--out", required=True, metavar="FIT", help="where to save the result")
    edit.add_argument("--out", metavar="FIT", help="default: in place")


def _add_scorecards(parser: argparse.ArgumentParser) -> None:
    scores = parser.add_argument_group("scorecards")
    scores.add_argument("--sub-ratings", action="store_true", help="read the columns that are named as aspects are")
    scores.add_argument("--polarity", type=_pair, metavar="WORD=KIND", **MANY, help="praise, complaint or neutral")
    scores.add_argument("--group-by", action="append", metavar="COLUMN", help="keep it, such as the brand, to group by")
    _add_kept_columns(scores)


def _add_kept_columns(parser: Any) -> None:
    parser.add_argument("--name-column", dest="name", metavar="NAME", help="items' display names")
    parser.add_argument("--date-column", dest="date", metavar="NAME", help="for trends")


def _add_texts(parser: argparse.ArgumentParser) -> None:
    _add_file(parser, ["text"], f"{FILE_HELP}; or a .txt file with a text on each line")
    parser.add_argument("--no-split", action="store_true", help="take each row as one sentence")


def _add_comparatives(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    find = _add_command(actions, "find", "judge each sentence of a file", csv=True)
    _add_texts(find)
    find.add_argument("--weights", default="shipped", metavar="FILE", help="a classifier that you trained")
    find.add_argument("--explain", action="store_true", help="list the features that decided each verdict")
    find.add_argument("--relations", action="store_true", help="a line for each relation of a comparative sentence")
    find.add_argument("--least-sure", type=int, metavar="N", help="only the N sentences that are best to label next")

    train = _add_command(actions, "train", "learn from labelled sentences")
    train.add_argument("--out", required=True, metavar="FILE", help="where to save the classifier")
    evaluate = _add_command(actions, "evaluate", "cross-validate training on labelled sentences", csv=True)
    evaluate.add_argument("--folds", type=int, default=5, metavar="K", help="default: 5")
    evaluate.add_argument("--by", metavar="COLUMN", help="score each of its values too")
    instead = evaluate.add_mutually_exclusive_group()
    instead.add_argument("--weights", metavar="FILE", help="score this classifier as it is; or: shipped")
    instead.add_argument("--table", action="store_true", help="the paper's table of five systems")
    for each in train, evaluate:
        _add_file(each, ["text", "label"], f"a sentence and its label in each row; {FILE_HELP}")
        group = each.add_argument_group("training")
        group.add_argument(
            "--start", default="shipped", metavar="FILE", help="shipped (default), none, or a classifier"
        )
        group.add_argument("--extra", metavar="FILE", **MANY, help="more sentences to train on")
        group.add_argument("--keywords", metavar="FILE", help="keywords to add: a table of keyword and type")
        group.add_argument("--dictionary", metavar="FILE", help=DICTIONARY_HELP)
        group.add_argument("--preset", choices=["default", "paper"], default="default", help="paper: Yang and Ko's")
        group.add_argument("--radius", type=int, metavar="N", help="of the paper's windows; default: 3")
        group.add_argument("--method", choices=["map", "svi", "nuts"], default="map", help="default: map")
        _add_running(each)
    for each in find, train, evaluate:
        _add_language(each)


def _add_command(commands: Any, name: str, summary: str, *, csv: bool = False) -> argparse.ArgumentParser:
    added = commands.add_parser(name, help=summary, description=summary)
    if csv:
        added.add_argument("--csv", action="store_true", help="write CSV to standard output")
    return added


def _add_language(parser: Any) -> None:
    parser.add_argument("--language", choices=list(DEFAULT_TAGGERS), help="default: recognised from the texts")
    korean = [name for name, language in TAGGERS.items() if language == "ko"]
    parser.add_argument("--tagger", choices=korean, help=f"for Korean; default: {DEFAULT_TAGGERS['ko']}")


def _add_fitting(parser: argparse.ArgumentParser, count: Callable[[str], Any], count_help: str) -> None:
    parser.add_argument("--method", choices=list(METHODS), help="default: map")
    parser.add_argument("--max-steps", type=int, metavar="N", help="stop here even if not converged")
    parser.add_argument("--kernel", choices=["numba", "xla"], help="default: the faster on the device")
    _add_running(parser)
    model = parser.add_argument_group("the model")
    model.add_argument("--model", help=f"{', '.join(MODELS)} or {OWN_MODEL}; default: spar, or par for a stream")
    for name, letter, users in (
        ("properties", "P", "spar and par"),
        ("aspects", "A", "spar and par"),
        ("topics", "K", "hft and lda"),
    ):
        model.add_argument(f"--{name}", type=count, metavar=letter, help=f"for {users}; {count_help}")
    model.add_argument(
        "--aspect-words", metavar="FILE", help='names and seed words, in lines like: price = ["cheap", "cost"]'
    )
    pairs: dict[str, Any] = MANY | {"type": _option, "metavar": "NAME=VALUE"}
    model.add_argument("--option", help="any other option of the model, such as paper=true or documents=user", **pairs)
    model.add_argument("--fix", help="give a site a value, such as noise_scale=0.5", **pairs)
    nuts = parser.add_argument_group("NUTS")
    nuts.add_argument("--sites", type=lambda text: text.split(","), metavar="A,B", help="sample only these, or: rating")
    for name in "chains", "warmup", "draws":
        nuts.add_argument(f"--{name}", type=int, metavar="N", help=f"default: {getattr(Settings, name)}")
    text = parser.add_argument_group("the text")
    _add_language(text)
    text.add_argument("--dictionary", metavar="FILE", help=DICTIONARY_HELP)
    text.add_argument("--stop-words", metavar="FILE", help="more words to drop, one on a line")
    text.add_argument("--no-built-in-stop-words", action="store_true", help="drop only those of --stop-words")
    text.add_argument("--preset", choices=["default", "paper"], default="default", help="paper drops short reviews")


def _add_own_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar=OWN_MODEL, help="the model again, if it was your own")


def _add_running(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    parser.add_argument("--device", choices=["cpu", "gpu", "all"], help="default: a GPU if there is one")


def _add_file(parser: argparse.ArgumentParser, roles: Sequence[str] = ROLES, summary: str = FILE_HELP) -> None:
    parser.add_argument("file", metavar="FILE", help=summary)
    group = parser.add_argument_group("the file", "Columns with usual names are found without these.")
    for role in roles:
        group.add_argument(f"--{role}-column", metavar="NAME")
    group.add_argument("--encoding", help="such as cp949, cp1252 or utf-16; default: utf-8")
    group.add_argument("--sheet", metavar="NAME", help="of a workbook, or a zip's file; needed if there are several")


def _numbers(text: str) -> list[int]:
    try:
        return [int(number) for number in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not whole numbers with commas between") from None


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name, value


def _option(text: str) -> tuple[str, Any]:
    name, value = _pair(text)
    try:
        literal = ast.literal_eval(value.capitalize() if value.lower() in ("true", "false", "none") else value)
    except ValueError, SyntaxError:
        literal = value
    return name.replace("-", "_"), literal
