"""Errors whose message is one line, written for the user."""

import difflib
from collections.abc import Iterable


class JaxbgError(ValueError):
    """Bad input. The message names the file or setting and the cause."""

    def locate(self, place: object) -> None:
        """Start the message with the file or other place that it concerns."""
        self.args = (f"{place}: {self}",)


class StateTooLarge(JaxbgError):
    """A state that would not fit in memory, with two remedies that do.

    `scale` is the factor by which to resize the frames, and `samples` a smaller `model.samples`.
    Either is None if it cannot help. `problem` is the message without the remedies.
    """

    def __init__(self, problem: str, scale: float | None, samples: int | None) -> None:
        self.problem, self.scale, self.samples = problem, scale, samples
        super().__init__(self.advice("frames resized by {:.3g}", "model.samples={}"))

    def locate(self, place: object) -> None:
        super().locate(place)
        self.problem = f"{place}: {self.problem}"

    def advice(self, to_scale: str, to_set: str, scaled_by: float = 1.0) -> str:
        """The message, in a caller's own words and for frames that it has already scaled."""
        remedies = [to_scale.format(self.scale * scaled_by) if self.scale else "a smaller model"]
        remedies += [to_set.format(self.samples)] if self.samples else []
        return f"{self.problem}: use {' or '.join(remedies)}"


def suggest(word: str, choices: Iterable[str]) -> str:
    """The nearest of `choices` as a question, or all of them when none is near."""
    choices = list(choices)
    nearest = [choice for choice in choices if choice.endswith(f".{word}")]
    nearest = nearest or difflib.get_close_matches(word, choices, n=1)
    return f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(choices)}"
