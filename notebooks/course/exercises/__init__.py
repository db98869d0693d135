"""`check(name, answer)`: is a student's answer right, and if not, which mistake is it?"""

import os
import sys
from contextlib import redirect_stderr

from . import experiments, paper1, paper2
from .kinds import RIGHT

EXERCISES = paper1.EXERCISES | paper2.EXERCISES | experiments.EXERCISES


def check(name: str, answer: object) -> None:
    """Prints a verdict. A wrong answer raises only under nbgrader, which marks by errors."""
    with redirect_stderr(sys.stdout):  # nbgrader counts a warning on stderr as an error
        verdict = EXERCISES[name].judge(answer)
    if os.environ.get("NBGRADER_EXECUTION") and not verdict.startswith(RIGHT):
        raise AssertionError(verdict)
    print(verdict)
