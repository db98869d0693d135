"""How long each slider takes to bring a new picture, in the kernel."""

import io
import time
from contextlib import redirect_stdout
from unittest.mock import patch

import nbformat
import numpy as np
import pandas as pd
from hamnet.study.course.sliders import LiveFigure
from ipywidgets import SelectionSlider

from hamnet.study.runner import study_notebooks


def sliders() -> pd.DataFrame:
    rows = []
    for path in study_notebooks():
        cells = [c.source for c in nbformat.read(path, 4).cells if c.cell_type == "code"]
        last = max((n for n, cell in enumerate(cells) if "figures.explore" in cell), default=-1)
        with patch.object(LiveFigure, "show") as show, redirect_stdout(io.StringIO()):
            exec("\n".join(cells[: last + 1]), {})
        controls = [control for call in show.call_args_list for control in call.args]
        if times := [_median_move(one) for one in controls if isinstance(one, SelectionSlider)]:
            rows.append((path.stem, len(times), round(max(times), 2)))
    return pd.DataFrame(rows, columns=["notebook", "sliders", "seconds for the slowest"])


def _median_move(slider: SelectionSlider) -> float:
    first, times = slider.value, []
    for value in [*[other for other in slider.options if other != first][-4:], first]:
        started, slider.value = time.perf_counter(), value
        times.append(time.perf_counter() - started)
    return float(np.median(times))
