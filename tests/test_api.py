"""Every public name is described, its examples run, and the API page is current."""

import ast
import doctest
import re
import runpy
from importlib import import_module
from types import SimpleNamespace

import pytest

from studies import ROOT

api = SimpleNamespace(**runpy.run_path(str(ROOT / "docs" / "make_api.py")))
FRAMEWORK = ROOT / "framework"
WITH_EXAMPLES = [
    ".".join(file.relative_to(FRAMEWORK).with_suffix("").parts)
    for file in sorted(FRAMEWORK.rglob("*.py"))
    if ">>> " in file.read_text("utf-8")
]


def list_undescribed(module):
    for entry in api.list_public(module):
        if not entry.doc:
            yield entry.name
        if isinstance(entry.node, ast.FunctionDef):
            for each in ast.walk(entry.node.args):
                if isinstance(each, ast.arg) and not describes(entry.doc, each.arg):
                    yield f"{entry.name}({each.arg})"
        if isinstance(entry.node, ast.ClassDef):
            for member in api.list_members(getattr(import_module(module), entry.name)):
                if not member.doc and not api.is_value(member):
                    yield f"{entry.name}.{member.name}"


def describes(doc, parameter):
    """Under `Args:`, or in backticks in a sentence."""
    return re.search(rf"`{parameter}`|^    {parameter}: ", doc, re.MULTILINE)


@pytest.mark.parametrize("module", api.MODULES)
def test_names_methods_and_parameters_are_described(module):
    assert api.list_public(module)
    assert list(list_undescribed(module)) == []


def test_a_missing_description_is_noticed(tmp_path, monkeypatch):
    code = 'def bare(): ...\ndef half(x, y):\n    """Uses `x`."""\n'
    (tmp_path / "undescribed.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    assert list(list_undescribed("undescribed")) == ["bare", "half(y)"]


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_examples_in_docstrings_run(module):
    outcome = doctest.testmod(import_module(module), verbose=False)
    assert outcome.attempted
    assert not outcome.failed


def test_the_page_is_current():
    page = (ROOT / "docs/reference/api.md").read_text("utf-8")
    assert page == "\n\n".join(api.write_page()) + "\n"
