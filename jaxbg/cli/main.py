"""The entry point: picks a command, runs it, and turns the user's mistakes into one line."""

import argparse
import atexit
import gc
import importlib
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

import platformdirs

from jaxbg._base.errors import JaxbgError, StateTooLarge
from jaxbg.io.reading.urls import redact

# Each name is a module of this package with `add_arguments(parser)` and `run(args)`, which returns
# an exit status or None. Only the chosen one is imported.
COMMANDS = {
    "detect": "find what moves in videos, picture folders or a live camera",
    "regions": "draw a pixel grid and the regions for `detect` on a frame, to check them",
    "evaluate": "score models, or masks from another tool, against true masks",
    "tune": "fit the settings of a model to labelled or background-only footage",
    "train": "train the network of the accurate model from nothing",
    "models": "list the models, or the settings of one",
    "compare": "rank models on unlabelled video, and draw where each does best",
    "demo": "watch the detector find a camouflaged object in generated water",
}

CACHE_BYTES = 512 * 2**20


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"jaxbg: {redact(message)} (see `{self.prog} --help`)\n")


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = _Parser(prog="jaxbg", description="Background subtraction for dynamic scenes.")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name == chosen:
            module = importlib.import_module(f"jaxbg.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def _cache_compiled_programs() -> None:
    """JAX reads these when it is imported; the user's own values win."""
    wanted: dict[str, object] = {"JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": 0}
    # The cap evicts entries, so it is not put on a folder that other programs may share.
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        folder = platformdirs.user_cache_path("jaxbg") / "compiled"
        wanted["JAX_COMPILATION_CACHE_DIR"] = str(folder)
        wanted["JAX_COMPILATION_CACHE_MAX_SIZE"] = CACHE_BYTES
    for name, value in wanted.items():
        if name not in os.environ:
            os.environ[name] = str(value)
            if "jax" in sys.modules:  # A user's script has imported it for a model of their own.
                sys.modules["jax"].config.update(name.lower(), value)


def report(error: JaxbgError | OSError, scale: float = 1.0) -> None:
    """Tell the user, in one line, what went wrong. `scale` is the `--scale` that was given."""
    message = str(error)
    if isinstance(error, StateTooLarge):
        message = error.advice("--scale {:.3g}", "--set model.samples={}", scale)
    if isinstance(error, OSError) and error.filename:
        message = f"{error.filename}: {error.strerror}"
    logging.getLogger("jaxbg").error("%s", redact(message))


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status."""
    argv = sys.argv[1:] if argv is None else argv
    _cache_compiled_programs()
    # JAX would take most of a GPU's memory, and leave none for another camera's process.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    atexit.register(gc.freeze)  # A last search of JAX's objects for cycles would delay the exit.
    if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding may lack a name's letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    logger = logging.getLogger("jaxbg")
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("jaxbg: %(message)s"))
    logger.addHandler(handler)
    args = argparse.Namespace()
    try:
        args = _parser(argv[0] if argv else None).parse_args(argv)
        return args.run(args) or 0
    except (JaxbgError, OSError) as error:
        report(error, vars(args).get("scale", 1.0))
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    finally:
        logger.removeHandler(handler)
