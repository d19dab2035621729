"""How a command starts and ends. It imports nothing slow until one runs."""

import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from par_ppl.errors import ConvergenceWarning, InputError, ModelError
from par_ppl.grammar import build_parser
from par_ppl.invocation import shareable
from par_ppl.terminal import say


def run() -> NoReturn:
    """As a process, which need not take its millions of objects apart one by one."""
    code = main()
    gc.freeze()
    sys.exit(code)


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    options = build_parser().parse_args(arguments)
    options.invocation = shareable(arguments, options)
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
