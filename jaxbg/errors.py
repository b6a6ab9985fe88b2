"""Errors whose message is one line, written for the user."""

import difflib
from collections.abc import Iterable


class JaxbgError(ValueError):
    """Bad input. The message names the file or setting and the cause."""


class StateTooLarge(JaxbgError):
    """A state that would not fit in memory. Frames resized by `scale` would."""

    def __init__(self, message: str, scale: float) -> None:
        super().__init__(message)
        self.scale = scale


def suggest(word: str, choices: Iterable[str]) -> str:
    """The nearest of `choices` as a question, or all of them when none is near."""
    choices = list(choices)
    nearest = [choice for choice in choices if choice.endswith(f".{word}")]
    nearest = nearest or difflib.get_close_matches(word, choices, n=1)
    return f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(choices)}"
