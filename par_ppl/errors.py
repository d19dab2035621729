"""The errors that a user can mend. The command line prints them as one line, with no traceback."""

from collections.abc import Iterable


class InputError(ValueError):
    """A file, table or option cannot be used."""


class ModelError(ValueError):
    """A model breaks the contract, or its density is not finite."""


class ConvergenceWarning(UserWarning):
    """A fit stopped before it converged."""


class SlowWarning(UserWarning):
    """A run is expected to take hours."""


class UnusedWarning(UserWarning):
    """Some of the words or sentences that were given play no part."""


class OverlapWarning(UserWarning):
    """Sentences that were meant for testing had been trained on."""


def listed(names: Iterable[str], most: int = 5) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def quoted(names: Iterable[object]) -> str:
    """A file's columns or sheets. Where its header is missing, whole reviews pass for those."""
    return listed((repr(str(name)[:60]) for name in names), 30)
