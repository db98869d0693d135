"""The notebooks as a student uses them: exercises, and changing a number."""

import ast
import re
import sys
from itertools import product

import nbformat
import numpy as np
import pytest
from benchmarks.notebook_code import definitions
from hamnet.study.course.exercises import EXERCISES, check
from hamnet.study.course.exercises.kinds import RIGHT, UNANSWERED, Example
from hamnet.study.course.user_input import CannotGoOn
from nbclient import NotebookClient

from hamnet.study import ROOT

LESSONS = sorted(ROOT.glob("notebooks/0[1-7]*.ipynb"))
WRONG_EXAMPLES = {"poor start": [0, 20, 30, 1, 21, 31], "third input": lambda a, b: 2 * a - b}


def sources(path, kind):
    return [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == kind]


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_each_check_accepts_its_solution_which_touches_nothing_else(path, capsys):
    prose, code = "\n".join(sources(path, "markdown")), sources(path, "code")
    assert "**You will learn**" in prose and "**Time:**" in prose
    cells = nbformat.read(path, 4).cells
    tags = [cell.metadata.get("tags") for cell in cells]
    places = [
        n for n, cell in enumerate(cells) if "\ncheck(" in cell.source and cell.cell_type == "code"
    ]
    assert all(tags[n - 1 : n + 2] == [["question"], ["answer"], ["solution"]] for n in places)
    blanks = [cells[n].source for n in places]
    solutions = re.findall(r"(?s)<details>.*?```python\n(.*?)```", prose)
    assert 3 <= len(blanks) == len(solutions) <= 5
    lesson = {}
    exec(code[0] + "\n" + code[1], lesson)
    for cell in code:
        for node in ast.parse(cell).body:
            if isinstance(node, ast.FunctionDef) and cell not in blanks:
                exec(ast.unparse(node), lesson)
    assert not any("my_" in cell for cell in code if cell not in blanks)
    for blank, solution in zip(blanks, solutions, strict=True):
        assert blank.splitlines()[-1] == solution.splitlines()[-1]
        for answer, verdict in [(blank, UNANSWERED), (solution, RIGHT)]:
            after = dict(lesson)
            exec(answer, after)
            assert capsys.readouterr().out.startswith(verdict), answer
            assert all(n.startswith("my_") for n in after if after[n] is not lesson.get(n))


@pytest.mark.parametrize("name", EXERCISES)
def test_each_check_rejects_wrong_answers_and_knows_the_usual_ones(name):
    exercise = EXERCISES[name]
    for nonsense in (123.4, "what?", [], np.eye(7), None, lambda *_: 1 / 0, lambda *_: None):
        assert exercise.judge(nonsense).startswith("✗")
    if isinstance(exercise, Example):
        assert exercise.judge(WRONG_EXAMPLES[name]).startswith("✗ Not yet")
    else:
        for wrong, hint in exercise.mistakes:
            assert exercise.judge(wrong).endswith(hint)


@pytest.mark.parametrize(
    ("name", "correct_answers", "nearby_answers"),
    [
        ("connections", [576], [572, 575, 580, 576.4]),
        ("stretch by hand", [63.75, 63.8, 64], [63.5, 63.9, 66, 60]),
        ("half the error", [6, 6.02, 6.0206], [6.05, 6.1, 5.99]),
        ("circularity", [0.5, 0.503], [0.51, 0.499, 1]),
        ("one pass", [[0, 6.25], [0, 6.3]], [[0, 6.29], [0.01, 6.25]]),
    ],
)
def test_value_accepts_rounded_answer_and_gives_nearby_answer_general_hint(
    name, correct_answers, nearby_answers
):
    exercise = EXERCISES[name]
    for answer in correct_answers:
        assert exercise.judge(answer) == RIGHT
    for answer in nearby_answers:
        assert exercise.judge(answer) == f"✗ Not yet. {exercise.hint}", answer


@pytest.mark.parametrize(
    ("name", "answers", "expected_hint"),
    [
        ("half the error", [3, 3.01, 3.0103], "falls to a quarter"),
        ("half the error", [-6, -6.02, -6.0206], "a higher PSNR"),
        ("half the error", [13.9, 13.86, 13.863], "base 10"),
        ("circularity", [5, 5.03, 5.0265], "Square the perimeter"),
        ("circularity", [2, 2.01, 2.0106], "all four sides"),
        ("output signal", [-0.043, -0.0428, -0.04278], "through the sigmoid already"),
    ],
)
def test_value_recognises_rounded_mistake(name, answers, expected_hint):
    for answer in answers:
        assert expected_hint in EXERCISES[name].judge(answer), answer


def test_third_input_requires_finite_values():
    assert EXERCISES["third input"].judge(max) == RIGHT
    assert "must give a finite number" in EXERCISES["third input"].judge(lambda a, b: np.nan)


def test_check_keeps_stderr_empty_for_nbgrader_validate(capsys):
    def print_warning_and_return_max(first, second):
        print("RuntimeWarning", file=sys.stderr)
        return max(first, second)

    check("third input", print_warning_and_return_max)
    output = capsys.readouterr()
    assert output.err == ""
    assert "RuntimeWarning" in output.out


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_answer_variables_are_unique_so_checks_can_run_last(path):
    code = "\n".join(sources(path, "code"))
    variable_names = re.findall(r"(?m)^check\(.*, (\w+)\)$", code)
    assert len(set(variable_names)) == len(variable_names) >= 3


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_an_impossible_setting_gets_a_sentence(path):
    settings, plumbing = sources(path, "code")[:2]
    names = set(re.findall(r"(?m)^(\w+) = ", settings)) - {"seed", "results", "folder", "picture"}
    for name, value in product(names, ["-1", "1e9", "'x'", "[]"]):
        with pytest.raises(CannotGoOn, match=f"^{name} takes"):
            exec(f"{settings}\n{name} = {value}\n{plumbing}", {})


def test_numbers_within_the_cells_get_a_sentence_too(camera):
    lesson = definitions("03")
    with pytest.raises(CannotGoOn, match="epsilon"):
        lesson.compete(np.array([7, 3, 5]), 0)
    with pytest.raises(CannotGoOn, match="from 2 to 16"):
        lesson.figures.draw_codings(camera, k=1)


def run_changed(name, first, then):
    """Run a notebook with `first` put in; then again from each cell that `then` changes."""
    notebook = nbformat.read(next(ROOT.glob(f"notebooks/{name}*")), 4)
    cells = [cell.source for cell in notebook.cells if cell.cell_type == "code"]

    def changed(cells, changes):
        for pattern, new in changes.items():
            assert any(re.search(pattern, cell) for cell in cells), pattern
            cells = [re.sub(pattern, new, cell) for cell in cells]
        return cells

    once = changed(cells, first)
    twice = changed(once, then)
    start = next(n for n, pair in enumerate(zip(once, twice, strict=True)) if pair[0] != pair[1])
    notebook.cells = [nbformat.v4.new_code_cell(cell) for cell in once + twice[start:]]
    outputs = [
        o for cell in NotebookClient(notebook).execute().cells[len(once) :] for o in cell.outputs
    ]
    return "\n".join(str(output.get("data", output)) for output in outputs)


@pytest.mark.slow
def test_other_settings_in_the_experiments_give_sentences_and_one_verdict_a_claim(monkeypatch):
    monkeypatch.delenv("HAMNET_CHECK", raising=False)
    small = {
        "runs = None": "runs = 1",
        r"\(100, 100\), \(100, 100, 100\)": "(8, 4)",
        "400, 1, 4": "7, 2, 3",
        r"units=\[0, 4\]": "units=[1, 3, 5]",
        r"\[0.3, 1, 3, 30\]": "[2, 5]",
    }
    shown = run_changed("05b", small, {r"xor, runs or \d+": "xor, 2"})
    assert "8 + 4" in shown and "1 runs). Verdict: **inconclusive**" in shown
    assert "A finding has changed" in shown and ">NaN<" not in shown
    assert len(re.findall("<th>A hidden layer lets an MLP solve XOR", shown)) == 1


@pytest.mark.parametrize(
    ("name", "changes", "expected"),
    [
        ("02", {"K = 3": "K = 5", r"range\(2, 9\)": "[3]"}, "✓ The library gives the same"),
        ("03", {r"\[62, 80.*\]": "[9, 8]", r"\[0, 50, 100, 400, 3200\]": "[5]"}, "has changed"),
        ("05_", {"units = 4": "units = 1", "epochs = 1000": "epochs = 20"}, "After 20 epochs"),
    ],
)
@pytest.mark.slow
def test_a_lesson_runs_on_from_a_changed_number(name, changes, expected, monkeypatch):
    monkeypatch.delenv("HAMNET_CHECK", raising=False)
    assert expected in run_changed(name, {}, changes)
