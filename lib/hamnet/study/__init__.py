"""What any experiment needs: data sets, repeated runs, the verdict rule, recording and running.

The experiments themselves are in the notebooks. No algorithm imports this package.
"""

from pathlib import Path

_INSTALLED = Path(__file__).parents[1] / "_study_files"

#: The folder that holds `notebooks/`, `data/` and `results/`: the checkout, or a wheel's copy.
ROOT = _INSTALLED if _INSTALLED.is_dir() else Path(__file__).parents[3]

# Makes `notebooks/course/` importable as `hamnet.study.course`, wherever a notebook is run from.
__path__.append(str(ROOT / "notebooks"))
