"""The functions that a notebook defines, for the benchmarks and tests that need the same ones."""

import ast
from functools import cache
from types import SimpleNamespace

import nbformat

from hamnet.study import ROOT


@cache
def definitions(number: str) -> SimpleNamespace:
    """A notebook's imports, functions and CONSTANTS. None of its experiments is run."""
    names: dict = {}
    for cell in nbformat.read(next(ROOT.glob(f"notebooks/{number}*.ipynb")), 4).cells:
        for node in ast.parse(cell.source).body if cell.cell_type == "code" else []:
            is_constant = isinstance(node, ast.Assign) and ast.unparse(node.targets[0]).isupper()
            if is_constant or isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef):
                exec(ast.unparse(node), names)
    return SimpleNamespace(**names)
