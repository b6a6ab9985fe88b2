"""The template, style, scripts and data, joined into one page."""

import base64
import functools
import hashlib
import re
from collections.abc import Mapping
from typing import Any

import jinja2

_SCRIPTS = ["text", "model", "pager", "filters", "timelines", "heat", "cards", "viewer", "main"]
# Bytes of a file name that are not UTF-8 arrive as lone surrogates, which no page can hold.
_SURROGATE = re.compile("[\ud800-\udfff]")


def render(values: Mapping[str, Any]) -> bytes:
    return _SURROGATE.sub("\N{REPLACEMENT CHARACTER}", _template().render(values)).encode()


@functools.cache
def _template() -> jinja2.Template:
    loader = jinja2.PackageLoader("jaxbg.io.report", "page")
    environment = jinja2.Environment(
        loader=loader,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}

    def source(name: str) -> str:
        return loader.get_source(environment, name)[0]

    # Browsers refuse to import modules from file://, so the scripts are joined into one.
    script = "\n".join(source(f"{name}.js") for name in _SCRIPTS)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    assets = {"style": source("style.css"), "script": script, "script_hash": f"sha256-{digest}"}
    return environment.get_template("index.html.jinja", globals=assets)
