import io
import os
import sys

from jaxbg.cli.main import main
from tests.cli.running import detect
from tests.io.footage import crossing, write_video


def test_a_narrow_standard_output_shows_what_it_can(tmp_path, monkeypatch, quick_compilation):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "cp1252"))
    assert main(["models", "mittal"]) == 0
    assert detect(write_video(tmp_path / "門é.mkv", crossing(60, visits=[(35, 50)]))) == 0
    sys.stdout.flush()
    assert "\\u9580é.mkv: 3.50 s" in written.getvalue().decode("cp1252")


def test_a_process_takes_only_the_gpu_memory_that_it_needs(monkeypatch):
    monkeypatch.delenv("XLA_PYTHON_CLIENT_PREALLOCATE", raising=False)
    assert main(["models"]) == 0
    assert os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] == "false"
