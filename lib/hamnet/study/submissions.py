"""An nbgrader preprocessor for submissions with duplicated, deleted or moved cells.

nbgrader's own `DeduplicateIds` leaves metadata that fails validation and aborts the run for every
remaining student. It also skips a deleted check cell without a message.
"""

from collections import Counter
from copy import deepcopy
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbgrader.coursedir import CourseDirectory
from nbgrader.preprocessors import NbGraderPreprocessor
from nbgrader.utils import compute_checksum, is_grade, is_solution


class RepairSubmission(NbGraderPreprocessor):
    """Make a submission gradable, and log a warning with the student's ID if it needed repair."""

    def preprocess(self, notebook: NotebookNode, resources: dict) -> tuple[NotebookNode, dict]:
        identifiers = resources["nbgrader"]
        source_cells = self._read_source_cells(identifiers["assignment"], identifiers["notebook"])
        submitted_ids = [_get_grade_id(cell) for cell in notebook.cells if _has_metadata(cell)]
        if submitted_ids != list(source_cells):
            self.log.warning(
                "Student %s, %s: %s. The checks run after the last cell.",
                identifiers["student"],
                identifiers["notebook"],
                _describe_differences(submitted_ids, list(source_cells)),
            )
            notebook.cells = _repair_cells(notebook.cells, source_cells)
        return notebook, resources

    def _read_source_cells(self, assignment_id: str, notebook_id: str) -> dict[str, NotebookNode]:
        """Return the nbgrader cells of the source notebook by grade ID, in their order."""
        course = CourseDirectory(config=self.config)
        source_directory = course.format_path(course.source_directory, ".", assignment_id)
        source = nbformat.read(Path(source_directory, f"{notebook_id}.ipynb"), as_version=4)
        return {_get_grade_id(cell): cell for cell in source.cells if _has_metadata(cell)}


def _describe_differences(submitted_ids: list[str], expected_ids: list[str]) -> str:
    counts = Counter(submitted_ids)
    differences = [f"{grade_id} is missing" for grade_id in expected_ids if grade_id not in counts]
    for grade_id, count in counts.items():
        if grade_id not in expected_ids:
            differences.append(f"{grade_id or 'a cell without an ID'} is not in the assignment")
        elif count > 1:
            differences.append(f"{grade_id} is duplicated")
    return ", ".join(differences) or "the cells are out of order"


def _repair_cells(
    cells: list[NotebookNode], source_cells: dict[str, NotebookNode]
) -> list[NotebookNode]:
    """Return `cells` with unique, known grade IDs, followed by the source notebook's checks.

    The last copy of an answer keeps its ID. Earlier copies, unknown cells and the submitted checks
    become ordinary cells, so the student's code still runs.
    """
    check_cells = {grade_id: cell for grade_id, cell in source_cells.items() if _is_check(cell)}
    cells = _remove_blank_duplicates(cells)
    unassigned_ids = source_cells.keys() - check_cells.keys()
    for cell in reversed(cells):
        grade_id = _get_grade_id(cell)
        if grade_id in unassigned_ids:
            unassigned_ids.remove(grade_id)
        else:
            cell.metadata.pop("nbgrader", None)
    return cells + [
        nbformat.v4.new_code_cell(cell.source, metadata=deepcopy(cell.metadata))
        for cell in check_cells.values()
    ]


def _remove_blank_duplicates(cells: list[NotebookNode]) -> list[NotebookNode]:
    """Remove the unedited copies of an edited answer, which would overwrite its variables."""
    answered_ids = {_get_grade_id(cell) for cell in cells if not _is_blank_answer(cell)}
    return [
        cell
        for cell in cells
        if not (_is_blank_answer(cell) and _get_grade_id(cell) in answered_ids)
    ]


def _is_blank_answer(cell: NotebookNode) -> bool:
    return is_solution(cell) and cell.metadata.nbgrader.get("checksum") == compute_checksum(cell)


def _is_check(cell: NotebookNode) -> bool:
    return is_grade(cell) and not is_solution(cell)


def _has_metadata(cell: NotebookNode) -> bool:
    return "nbgrader" in cell.metadata


def _get_grade_id(cell: NotebookNode) -> str:
    return cell.metadata.get("nbgrader", {}).get("grade_id", "")
