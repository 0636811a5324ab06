"""Settings for Sphinx. Its source is the whole repository, so that links also work where the code is browsed."""

import re

from sphinx.application import Sphinx

import torch_act

project, release = "torch_act", torch_act.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc"]
root_doc = "README"
include_patterns = ["*.md", "docs/*.md"]
exclude_patterns = [".*", "build"]
myst_heading_anchors = 3

html_theme = "furo"
html_show_copyright = False
default_role = "code"
autodoc_default_options = {"members": True, "imported-members": True, "undoc-members": True}
autodoc_inherit_docstrings = False
autodoc_preserve_defaults = True
add_module_names = False
toc_object_entries_show_parents = "hide"


def add_contents(_app: object, name: str, source: list[str]) -> None:
    """The sidebar lists the pages of the README's last table, in its order."""
    if name == root_doc:
        pages = re.findall(r"\]\((.*?)\.md\)", source[0].rpartition("| to | read |")[2])
        source[0] += "\n".join(["\n```{toctree}", ":hidden:", *pages, "```"])


def escape_bars(_app: object, _kind: str, _name: str, _object: object, _options: object, lines: list[str]) -> None:
    """In our docstrings |x| is an absolute value, which reStructuredText would take for a substitution."""
    lines[:] = [line.replace("|", r"\|") for line in lines]


def setup(app: Sphinx) -> None:
    app.connect("autodoc-process-docstring", escape_bars)
    app.connect("source-read", add_contents)
