"""The one exception that loading raises, and help for its messages."""

from collections.abc import Iterable
from difflib import get_close_matches


class RuleError(ValueError):
    """A source or a setting cannot be used. The message says where, and the likely fix."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the choice nearest to *word*, or else all of them."""
    known = sorted(choices)
    if close := get_close_matches(word, known, n=1):
        return f"Did you mean {close[0]}?"
    return f"Use one of: {', '.join(known)}."
