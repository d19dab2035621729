"""The most that par-ppl takes. Each is well above what real reviews need, and docs/files.md states it."""

from par_ppl.errors import InputError

LONGEST_TEXT = 200_000  # characters; a cell of Excel holds 32,767
MOST_TOPICS = 1000
MOST_BYTES = 64 * 10**9
MOST_EXPANSION = 100  # reviews compress to between a third and a twentieth
ANY_EXPANSION = 10**8  # bytes, up to which a file may be as repetitive as it likes


def check_size(size: int, stored: int) -> None:
    """Of a content of at least `size` bytes, which takes `stored` in its file."""
    if size > MOST_BYTES:
        raise InputError(f"It holds over {MOST_BYTES / 1e9:,.0f} GB, which is the limit. Take a part of it.")
    if size > max(ANY_EXPANSION, MOST_EXPANSION * stored):
        raise InputError(
            f"It expands to over {MOST_EXPANSION} times its size, which is the limit past {ANY_EXPANSION / 1e6:,.0f} "
            "MB. If it is what you meant, save it without compression."
        )
