"""The course as a lecturer hands it out and marks it."""

import os
import re
import shutil
import subprocess
import sys
from copy import deepcopy
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell

from hamnet import cli
from hamnet.study.runner import study_notebooks

pytestmark = pytest.mark.slow

LESSON = "01_preprocessing"


def test_a_handout_has_every_question_and_no_solution_and_replaces_no_answer(tmp_path):
    cli.handouts(tmp_path, nbgrader=False)
    for path in study_notebooks():
        ours, theirs = (
            nbformat.read(p, 4).cells for p in (path, tmp_path / "notebooks" / path.name)
        )
        assert theirs == [cell for cell in ours if "solution" not in cell.metadata.get("tags", [])]
    for page in [*tmp_path.glob("notebooks/*"), *tmp_path.glob("report/*.html")]:
        assert "Solution to" not in page.read_text("utf-8")
    assert "folded away" not in (tmp_path / "report" / f"{LESSON}.html").read_text("utf-8")
    cli.handouts(tmp_path, nbgrader=False)  # the same files again
    (answered := tmp_path / "notebooks" / f"{LESSON}.ipynb").write_text("a student's work")
    with pytest.raises(FileExistsError, match="would be lost"):
        cli.handouts(tmp_path, nbgrader=False)
    assert answered.read_text() == "a student's work"


@pytest.fixture
def run_nbgrader(tmp_path, monkeypatch):
    """A function that runs nbgrader in a course in which `LESSON` is released."""
    program = shutil.which("nbgrader", path=Path(sys.executable).parent)
    if program is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("this test needs nbgrader: make test EXTRAS=dev,marking")
    monkeypatch.delenv("HAMNET_CHECK", raising=False)
    monkeypatch.setenv("PATH", str(Path(program).parent), prepend=os.pathsep)  # it runs alembic

    def run_command(*arguments):
        result = subprocess.run([program, *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stderr

    cli.handouts(tmp_path, nbgrader=True)
    run_command("generate_assignment", LESSON)
    return run_command


def read_lesson(directory):
    return nbformat.read(directory / LESSON / f"{LESSON}.ipynb", 4)


def read_solutions(course_directory):
    cells = read_lesson(course_directory / "source").cells
    return {cell.id: cell.source for cell in cells if cell.id.startswith("answer-")}


def read_exercise_cells(course_directory, sources):
    """Return the released answer and check cells by ID, with the `sources` of those IDs."""
    cells = read_lesson(course_directory / "release").cells
    exercise_cells = {cell.id: cell for cell in cells if "nbgrader" in cell.metadata}
    for cell_id, source in sources.items():
        exercise_cells[cell_id].source = source
    return exercise_cells


def write_submission(course_directory, student, exercise_cells):
    """Submit the lesson's setup cells and `exercise_cells`, without the slow experiments."""
    notebook = read_lesson(course_directory / "release")
    setup_cells = [cell for cell in notebook.cells if cell.cell_type == "code"][:2]
    notebook.cells = [*setup_cells, *exercise_cells]
    directory = course_directory / "submitted" / student / LESSON
    directory.mkdir(parents=True)
    nbformat.write(notebook, directory / f"{LESSON}.ipynb")


def export_scores(run_nbgrader, course_directory):
    run_nbgrader("export", "--to", "grades.csv")
    grades = pd.read_csv(course_directory / "grades.csv", index_col="student_id")
    assert set(grades["max_score"]) == {6}
    return grades["score"].to_dict()


def test_nbgrader_scores_correct_partial_and_empty_submissions(run_nbgrader, tmp_path):
    assert len(list(tmp_path.glob("source/*/*.ipynb"))) == 8
    release = read_lesson(tmp_path / "release")
    assert not re.search(r"\(45 - 20\)|SOLUTION|Solution to", nbformat.writes(release))
    NotebookClient(release).execute()  # Run All does not stop

    solutions = read_solutions(tmp_path)
    submissions = {
        "right": solutions,
        "partly": {
            "answer-1": solutions["answer-1"],
            "answer-2": "my_rise = 6.2",
            "answer-3": solutions["answer-3"],
        },
        "empty": {"check-1": "pass"},  # a check that is taken out is put back
    }
    for student, sources in submissions.items():
        notebook = read_lesson(tmp_path / "release")
        for cell in notebook.cells:
            cell.source = sources.get(cell.id, cell.source)
        directory = tmp_path / "submitted" / student / LESSON
        directory.mkdir(parents=True)
        nbformat.write(notebook, directory / f"{LESSON}.ipynb")
    run_nbgrader("autograde", LESSON)
    assert export_scores(run_nbgrader, tmp_path) == {"empty": 0, "partly": 3, "right": 6}


def test_nbgrader_ignores_stderr_of_correct_answer(run_nbgrader, tmp_path):
    statements = {
        "numpy_warning": "np.log(np.zeros(1))",
        "log_message": "logging.warning('filtering')",
    }
    for student, statement in statements.items():
        answer = f"""
import logging
logging.basicConfig()
def my_median(row):
    {statement}
    return [np.median(row[index - 1 : index + 2]) for index in range(1, len(row) - 1)]
"""
        cells = read_exercise_cells(tmp_path, {"answer-3": answer})
        write_submission(tmp_path, student, cells.values())
    run_nbgrader("autograde", LESSON)
    assert export_scores(run_nbgrader, tmp_path) == dict.fromkeys(statements, 2)


def test_nbgrader_scores_and_names_students_with_changed_cells(run_nbgrader, tmp_path):
    cells = read_exercise_cells(tmp_path, read_solutions(tmp_path))
    answer = cells.pop("answer-3")
    check = cells.pop("check-3")
    other_cells = list(cells.values())
    blank_answer = read_exercise_cells(tmp_path, {})["answer-3"]
    wrong_answer = read_exercise_cells(tmp_path, {"answer-3": "my_median = sorted"})["answer-3"]
    unknown_check = deepcopy(check)
    unknown_check.metadata.nbgrader.grade_id = "check-5"
    submissions = {  # the cells of exercise 3, and the expected score
        "duplicate_answer": ([wrong_answer, answer, check], 6),
        "duplicate_wrong_answer": ([answer, wrong_answer, check], 4),
        "duplicate_blank_answer": ([answer, blank_answer, check], 6),
        "duplicate_check": ([answer, check, check], 6),
        "deleted_check": ([answer], 6),
        "deleted_exercise": ([], 4),
        "moved_check": ([check, answer], 6),
        "no_metadata": ([new_code_cell(answer.source), new_code_cell(check.source)], 6),
        "pasted_from_other_lesson": ([answer, check, unknown_check], 6),
        "unchanged": ([answer, check], 6),
    }
    for student, (exercise_cells, _) in submissions.items():
        copies = [new_code_cell(cell.source, metadata=cell.metadata) for cell in exercise_cells]
        write_submission(tmp_path, student, [*other_cells[:4], *copies, *other_cells[4:]])
    log = run_nbgrader("autograde", LESSON)
    expected_scores = {student: score for student, (_, score) in submissions.items()}
    assert export_scores(run_nbgrader, tmp_path) == expected_scores
    named_students = re.findall(rf"WARNING\] Student (\w+), {LESSON}: ", log)
    assert sorted(named_students) == sorted(submissions.keys() - {"unchanged"})
    assert f"duplicate_answer, {LESSON}: answer-3 is duplicated." in log
    assert f"deleted_check, {LESSON}: check-3 is missing." in log
