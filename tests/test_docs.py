import inspect
import re
import runpy
from pathlib import Path

import docstring_parser
import pytest

ROOT = Path(__file__).parents[1]
API = runpy.run_path(str(ROOT / "docs/make_api.py"))
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_reference_is_up_to_date():
    assert API["PAGE"].read_text("utf-8") == API["page"](), "run python docs/make_api.py"


def test_every_public_function_explains_its_arguments_and_its_result():
    for module, found in API["members"]():
        # The scenes share their arguments, which their package explains.
        for name, value in found.items() if "scenes" not in module.__name__ else ():
            if inspect.isfunction(value) and (signature := inspect.signature(value)).parameters:
                parsed = docstring_parser.parse(inspect.getdoc(value))
                explained = [parameter.arg_name.strip("*") for parameter in parsed.params]
                assert explained == list(signature.parameters), name
                assert parsed.returns or signature.return_annotation is None, name


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (path, anchor)
