"""How a command starts and ends. It imports nothing slow until one runs."""

import gc
import io
import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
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
    if sys.stdout is None:
        return _failed("Standard output is closed.")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        _check_outputs(options)
        from par_ppl import commands

        with warnings.catch_warnings():
            warnings.simplefilter("always", ConvergenceWarning)
            warnings.showwarning = lambda message, *_, **__: say(f"par-ppl: warning: {message}")
            code = getattr(commands, options.command)(options)
        sys.stdout.flush()
    except (InputError, ModelError) as error:
        return _failed(str(error))
    except MemoryError:
        return _failed("There is not enough memory. Fit fewer topics, or stream the file with fit --batch-size.")
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        _discard_output()
        return 0
    except OSError as error:
        try:
            sys.stdout.flush()
        except OSError:
            _discard_output()
        return _failed(f"Cannot {f'use {error.filename}' if error.filename else 'write'}. {error.strerror or error}.")
    return code or 0


def _check_outputs(options: Namespace) -> None:
    """Whatever its name or its content, the file that is read is never the one replaced."""
    source = Path(getattr(options, "file", "")).expanduser()
    for out in filter(None, (getattr(options, name, None) for name in ("out", "keep_fit"))):
        with suppress(OSError):  # one of them does not exist
            if source.is_file() and source.samefile(Path(out).expanduser()):
                raise InputError(f"{out} is the file to be read, so it is left as it is. Choose another name.")


def _failed(problem: str) -> int:
    say(f"par-ppl: error: {' '.join(problem.splitlines())}")
    return 1


def _discard_output() -> None:
    """Or Python would try again to write it, on leaving."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
