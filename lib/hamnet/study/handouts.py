"""The course for a class: without its solutions, or as nbgrader's source notebooks."""

import re
import shutil
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

import hamnet
from hamnet.output.files import staged
from hamnet.study import ROOT
from hamnet.study.report import write_pages
from hamnet.study.runner import study_notebooks

READ_ME = f"""# The hamnet course

These notebooks need hamnet {hamnet.__version__}, which brings their data and drawing code.
With Python 3.14, install the wheel or folder that your lecturer gave you, and start JupyterLab:

    python -m pip install jupyterlab PATH-OF-HAMNET
    python -m jupyterlab notebooks/00_start_here.ipynb

To read the course without installing anything, open `report/index.html`.
"""
NBGRADER_CONFIG = """c = get_config()
# nbgrader's own stub raises an error, which would stop a student's Run All.
c.ClearSolutions.code_stub = {"python": "# Put your answer in place of the three dots."}
c.ExecutePreprocessor.timeout = 1800  # seconds for a cell; the experiments take minutes
# nbgrader gives no points to a check that writes to stderr, even if the answer is correct.
c.IgnorePattern.enabled = True
c.IgnorePattern.pattern = "(?s)."
# nbgrader's default list, with RepairSubmission in place of DeduplicateIds.
c.Autograde.sanitize_preprocessors = [
    "nbgrader.preprocessors.ClearOutput",
    "hamnet.study.submissions.RepairSubmission",
    "nbgrader.preprocessors.OverwriteKernelspec",
    "nbgrader.preprocessors.OverwriteCells",
    "nbgrader.preprocessors.CheckCellMetadata",
]
"""
POINTS_FOR_A_VALUE, POINTS_FOR_A_FUNCTION = 1, 2


def write_handouts(out: Path, for_nbgrader: bool = False) -> None:
    """Files in `out` may hold a student's answers or a lecturer's changes, so none is replaced."""
    course = {path.stem: nbformat.read(path, as_version=4) for path in study_notebooks()}
    with staged(out, replace=False) as stage:
        (_write_sources if for_nbgrader else _write_course)(course, stage)


def _write_course(course: dict[str, NotebookNode], folder: Path) -> None:
    for name, notebook in course.items():
        notebook.cells = [cell for cell in notebook.cells if not _has(cell, "solution")]
        _write(notebook, folder / "notebooks" / f"{name}.ipynb")
    shutil.copytree(ROOT / "results" / "tables", folder / "results" / "tables")
    write_pages(course, folder / "report")
    (folder / "README.md").write_text(READ_ME, encoding="utf-8")


def _write_sources(course: dict[str, NotebookNode], folder: Path) -> None:
    """Each notebook that has exercises is one assignment."""
    for name, notebook in course.items():
        if any(_has(cell, "answer") for cell in notebook.cells):
            notebook.cells = _for_marking(notebook.cells)
            _write(notebook, folder / "source" / name / f"{name}.ipynb")
    (folder / "nbgrader_config.py").write_text(NBGRADER_CONFIG, encoding="utf-8")


def _for_marking(cells: list[NotebookNode]) -> list[NotebookNode]:
    """An answer's cell becomes two: the answer, with its solution inside, and the marked check."""
    marked, number = [], 0
    for place, cell in enumerate(cells):
        if _has(cell, "answer"):
            number += 1
            blank, check = cell.source.rsplit("\n", 1)
            (solution,) = re.findall(r"(?s)```python\n(.*?)\s*check\(", cells[place + 1].source)
            answer = f"{blank.strip()}\n### BEGIN SOLUTION\n{solution}\n### END SOLUTION"
            points = POINTS_FOR_A_FUNCTION if blank.startswith("def ") else POINTS_FOR_A_VALUE
            marked.append(_cell(answer, f"answer-{number}", solution=True))
            marked.append(_cell(check, f"check-{number}", grade=True, locked=True, points=points))
        elif not _has(cell, "solution"):
            marked.append(cell)
    return marked


def _cell(source: str, name: str, **roles: Any) -> NotebookNode:
    plain = dict.fromkeys(["grade", "solution", "locked", "task"], False)
    about = {"grade_id": name, "schema_version": 3} | plain | roles
    return new_code_cell(source, id=name, metadata={"nbgrader": about})


def _has(cell: NotebookNode, tag: str) -> bool:
    return tag in cell.metadata.get("tags", [])


def _write(notebook: NotebookNode, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, path)
