"""The names by which files know a part's class.

One of jaxbg's goes by its public name, such as `jaxbg.models.Gaussian`, whichever module defines
it. Any other goes by `module.Class`.
"""

from collections.abc import Iterator
from typing import Any

from jaxbg import admission, cleanup, features, models, thresholds
from jaxbg._base.errors import JaxbgError, suggest
from jaxbg._base.parts import Part
from jaxbg._driver.detector import Detector

_PUBLIC: dict[type, str] = {Detector: "jaxbg.Detector"} | {
    value: f"{package.__name__}.{name}"
    for package in (features, models, thresholds, cleanup, admission)
    for name, value in vars(package).items()
    if isinstance(value, type) and issubclass(value, Part)
}


def class_name(kind: type) -> str:
    return _PUBLIC.get(kind) or f"{kind.__module__}.{kind.__qualname__}"


def known_classes() -> dict[str, type[Part]]:
    """A file must not choose what code is imported, so its classes have to be defined already."""
    return {class_name(kind): kind for kind in _descendants(Part)}


def find_class(name: str, role: Any, place: str) -> type[Part]:
    """The class of this name, which must be able to fill the `role` of the field at `place`."""
    known = {name: kind for name, kind in known_classes().items() if issubclass(kind, role)}
    if name in known:
        return known[name]
    public = [name for name in known if name in _PUBLIC.values()]
    advice = suggest(name, public) if name.startswith("jaxbg.") else "import it before loading"
    raise JaxbgError(f"{place} cannot be of class '{name}': {advice}")


def _descendants(kind: type[Part]) -> Iterator[type[Part]]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)
