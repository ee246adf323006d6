import re
import runpy

from studies import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_reference_is_current(capsys):
    runpy.run_path(str(ROOT / "docs" / "make_reference.py"), run_name="__main__")
    assert capsys.readouterr().out == (ROOT / "docs" / "reference.md").read_text("utf-8")


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    linked = {
        (page, (page.parent / target).resolve())
        for page in PAGES
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))
    }
    assert [target for _, target in linked if not target.exists()] == []
    assert {target for page, target in linked if page == PAGES[0]} >= set(PAGES[1:])
