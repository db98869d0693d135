"""The repository holds together: pins, notebooks, results and docs."""

import re
import shutil
import symtable
import tomllib
from itertools import chain

import nbformat
import pytest
from benchmarks import page

from hamnet.study import ROOT

NOTEBOOKS = {path.stem: nbformat.read(path, 4) for path in sorted(ROOT.glob("notebooks/0*.ipynb"))}


def prose(name):
    return "\n".join(cell.source for cell in NOTEBOOKS[name].cells if cell.cell_type == "markdown")


def test_every_package_is_pinned_and_conda_has_the_same_python():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    needed = chain(project["dependencies"], *project["optional-dependencies"].values())
    locked = re.findall(r"(?m)^([\w-]+)==", (ROOT / "constraints.txt").read_text())
    assert {re.match(r"[\w-]+", line)[0] for line in needed} <= set(locked)
    python = (ROOT / ".python-version").read_text().strip()
    assert f"python={python}\n" in (ROOT / "environment.yml").read_text()
    assert project["requires-python"] == f">={python}"


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_notebooks_are_committed_as_executed(name):
    """nbval would pass a notebook whose outputs were stripped."""
    cells = [cell for cell in NOTEBOOKS[name].cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    outputs = [output for cell in cells for output in cell.outputs]
    figures = [output for output in outputs if "image/png" in output.get("data", {})]
    assert figures and all(figure.metadata["image/png"]["alt"] for figure in figures)
    assert not [output for output in outputs if output.get("name") == "stderr"]


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_each_notebook_opens_with_parameters_that_no_later_cell_overrides(name):
    first, *rest = (cell for cell in NOTEBOOKS[name].cells if cell.cell_type == "code")
    settings = set(re.findall(r"(?m)^(\w+) = ", first.source))
    assert "parameters" in first.metadata.tags and {"seed", "results"} <= settings
    for cell in rest:
        scope = symtable.symtable(cell.source, name, "exec")
        assert not settings & {one.get_name() for one in scope.get_symbols() if one.is_assigned()}


def test_no_result_is_left_over_from_a_deleted_cell():
    drawing = [path.read_text("utf-8") for path in ROOT.glob("notebooks/course/*.py")]
    code = "".join([*drawing, *(cell.source for nb in NOTEBOOKS.values() for cell in nb.cells)])
    for path in ROOT.glob("results/*/[0-9]*"):
        name = re.sub("(06_grid|07_without_).*", r"\1", path.stem)  # these names are computed
        assert f'"{name}"' in code, path


def test_links_lead_somewhere():
    pages = {
        path: path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    }
    pages |= {ROOT / "notebooks" / name: prose(name) for name in NOTEBOOKS}
    for path, text in pages.items():
        for link in re.findall(r"\]\((?!http)([^)#]+)", text):
            assert (path.parent / link).exists(), (path, link)


def test_the_page_on_speed_shows_the_recorded_results(tmp_path, monkeypatch):
    committed = shutil.copy(page.DOCS / "speed.md", tmp_path / "committed.md")
    shutil.copy(committed, tmp_path / "speed.md")
    monkeypatch.setattr(page, "DOCS", tmp_path)
    results = ROOT / "benchmarks" / "results"
    tables = [path.stem for path in results.glob("*.csv")]
    page.rewrite(results, [path.stem for path in results.glob("AVX2/*.csv")], tables)
    lines = (
        set(path.read_text("utf-8").splitlines()) for path in (committed, tmp_path / "speed.md")
    )
    assert not set.symmetric_difference(*lines)
