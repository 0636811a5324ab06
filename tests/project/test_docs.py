import re
import runpy
from pathlib import Path

import pytest

import torch_act

ROOT = Path(__file__).parents[2]
every_page = pytest.mark.parametrize(
    "page", sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]), ids=lambda page: page.name
)


@every_page
def test_code_runs(page, tmp_path):
    # From a file, since formulas are read from their source.
    script = tmp_path / "page.py"
    script.write_text("\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)))
    try:
        runpy.run_path(str(script))  # it becomes __file__, which `inspect` needs as a str
    finally:
        torch_act.set_native_autograd(False)
        torch_act.disable()


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@every_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_in(target)
