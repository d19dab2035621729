"""The arguments that `analyze` and `report` share. It imports nothing slow."""

from argparse import ArgumentParser

LANGUAGES = ("en", "ko")


def add_page_arguments(parser: ArgumentParser, *, of_file: bool) -> None:
    """A command `of_file` fits it first, and so has `--language` and `--group-by` among its options for that."""
    page = parser.add_argument_group("the report")
    page.add_argument("--out", metavar="PAGE.html", help="default: the input's name with .html, in this folder")
    page.add_argument("--title", help="default: from the input's name")
    page.add_argument("--item", help="your own item, which the findings open with; an id or a display name")
    names = ["--page-language"] if of_file else ["--page-language", "--language"]
    page.add_argument(*names, choices=LANGUAGES, help="default: that of the reviews")
    page.add_argument("--restarts", type=int, metavar="N", help="for the checks; default: 2, or 0 for a large corpus")
    if of_file:
        page.add_argument("--keep-fit", metavar="FIT", help="save the fit too, to ask it more or to edit its topics")
    else:
        page.add_argument("--group-by", metavar="COLUMN", help="take its groups as the items; fit must have kept it")
