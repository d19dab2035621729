"""What a comparative sentence says."""

from typing import Literal, NamedTuple

type Preference = Literal["better", "worse", "equal", "different", ""]


class Relation(NamedTuple):
    """Each part is a piece of the text as written, or empty where the sentence leaves it unsaid."""

    subject: str
    """What is compared."""
    object: str
    """What it is compared with."""
    aspect: str
    """The quality that they are compared on."""
    predicate: str
    """The words that compare."""
    preference: Preference
    """How the subject stands to the object; empty where more is neither good nor bad."""
