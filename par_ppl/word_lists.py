"""Files of stop words, or of a dictionary's entries."""

import re
from pathlib import Path

from par_ppl.errors import InputError

# The dictionaries of Kiwi and Komoran have a tag after a tab, and perhaps a score.
COMMENT_OR_TAG = re.compile(r"^\s*#.*|\t[A-Z]{2,3}(\t.*)?$", re.MULTILINE)


def read_word_list(path: str) -> list[str]:
    """Entries are separated by line breaks, tabs, commas or semicolons."""
    try:
        text = Path(path).expanduser().read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}. {error.strerror or error}.") from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:  # as UTF-16 with no byte-order mark has
        raise InputError(f"Cannot read {path}. It is not UTF-8 text: save it as UTF-8, with one word on a line.")
    cells = (cell.strip().strip('"') for cell in re.split(r"[\n\t,;]", COMMENT_OR_TAG.sub("", text)))
    return [cell for cell in cells if cell]
