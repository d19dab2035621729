"""The errors that a user can mend. The command line prints them as one line, with no traceback."""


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
