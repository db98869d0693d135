"""Running notebooks through papermill, so that a failure leaves earlier results as they were."""

import asyncio
import os
import re
import shutil
import signal
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbformat import NotebookNode
from tqdm import tqdm

from hamnet.output.files import staged
from hamnet.study import ROOT
from hamnet.study.lab import OURS, keep_only_stills

AT_ONCE = 2  # notebooks; the long ones use every core, and a second fills their pauses
#: Which earlier notebooks' results a notebook reads, by the start of their names.
READS = {"06": ("05",), "09": ("0",), "00": ("0",)}
Kernels = list[AsyncKernelManager]


def study_notebooks() -> list[Path]:
    return sorted((ROOT / "notebooks").glob("0*.ipynb"))


def reproduce(out: Path, seed: int = 0, only: Sequence[str] = ()) -> None:
    """Run the study, and write `notebooks/` and `results/` under `out`.

    With `only`, run just the notebooks whose names start with one of those.
    """
    first, *rest = study_notebooks()
    order = [*rest, first]  # the opening notebook sums up the others
    names = [path.stem for path in study_notebooks()]
    for prefix in only:
        if not any(name.startswith(prefix) for name in names):
            raise ValueError(
                f"no notebook's name starts with {prefix!r}: they are {', '.join(names)}"
            )
    order = [path for path in order if not only or path.stem.startswith(tuple(only))]
    with staged(out) as stage:
        (stage / "notebooks").mkdir()
        if only and (out / "results").is_dir():  # later notebooks read the earlier ones' tables
            shutil.copytree(out / "results", stage / "results")

        def run(path: Path, running: Kernels) -> None:
            started = time.perf_counter()
            title = f"{order.index(path) + 1}/{len(order)} {path.stem}"
            notebook = execute(path, title, running, seed=seed, results=str(stage / "results"))
            nbformat.write(tidied(_as_if_typed(notebook, seed)), stage / "notebooks" / path.name)
            tqdm.write(f"{path.stem}: {time.perf_counter() - started:.0f} s", sys.stderr)

        _side_by_side(run, order)


def _side_by_side(run: Callable[[Path, Kernels], None], order: list[Path]) -> None:
    """Each notebook waits for those that it reads. A failure or Ctrl-C stops them all."""
    jobs: dict[str, Future] = {}
    running: Kernels = []

    def when_ready(path: Path, needed: list[Future]) -> None:
        for job in needed:
            job.result()
        run(path, running)

    pool = ThreadPoolExecutor(AT_ONCE)
    try:
        for path in order:
            read = READS.get(path.stem.split("_")[0], ())
            needed = [job for name, job in jobs.items() if name.startswith(read)]
            jobs[path.stem] = pool.submit(when_ready, path, needed)
        for job in as_completed(jobs.values()):
            job.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        while not all(job.done() for job in jobs.values()):  # between cells, kernels ignore it
            for kernel in running:
                with suppress(RuntimeError, OSError):  # it has ended already
                    asyncio.run(kernel.signal_kernel(signal.SIGINT))
            time.sleep(0.2)


def execute(
    path: Path, title: str, running: Kernels | None = None, /, **parameters: Any
) -> NotebookNode:
    """Run a notebook in this interpreter. `title` labels its progress bar.

    Its kernel joins `running`, through which another thread can interrupt it.
    """

    class ThisPython(AsyncKernelManager):
        """Starts this interpreter, whatever the user has registered as "python3"."""

        def __init__(self, **options: Any) -> None:
            super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            # The experiments fill the cores themselves, and BLAS's threads would only wait.
            environment = {"OPENBLAS_NUM_THREADS": "1"} | dict(os.environ)
            environment.pop("MPLBACKEND", None)
            # A cell's errors come back through papermill. What the kernel itself prints, such as a
            # traceback when it is stopped in mid-cell, is no use to the user.
            await super().start_kernel(**options | {"env": environment, "stderr": DEVNULL})
            if running is not None:
                running.append(self)

    try:
        return papermill.execute_notebook(
            nbformat.read(path, as_version=4),
            None,
            parameters,
            kernel_name="python3",
            kernel_manager_class=ThisPython,
            progress_bar={"desc": title, "leave": False, "disable": None},
        )
    except papermill.PapermillExecutionError as error:
        raise ValueError(
            f"{path.name} failed in cell {error.exec_count}: {error.ename}: {error.evalue}"
        ) from error
    except (RuntimeError, TimeoutError) as error:  # the kernel died, or did not reply
        raise ChildProcessError(f"{path.name} failed: {error}") from error


def _as_if_typed(notebook: NotebookNode, seed: int) -> NotebookNode:
    """Without papermill's cell, which names a scratch folder, and with the seed in our own."""
    notebook.cells = [c for c in notebook.cells if "injected-parameters" not in c.metadata.tags]
    for count, cell in enumerate((c for c in notebook.cells if c.cell_type == "code"), start=1):
        if "parameters" in cell.metadata.tags:
            cell.source = re.sub(r"(?m)^seed = \d+", f"seed = {seed}", cell.source)
        for numbered in (cell, *cell.outputs):
            if "execution_count" in numbered:
                numbered.execution_count = count
    return notebook


def tidied(notebook: NotebookNode) -> NotebookNode:
    """Without the times and random ids that would differ on each run."""
    kernel = {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"}
    notebook.metadata = {"kernelspec": kernel, "language_info": {"name": "python"}, OURS: {}}
    keep_only_stills(notebook)
    for cell in notebook.cells:
        cell.metadata = {"tags": cell.metadata.tags} if cell.metadata.get("tags") else {}
        if "plumbing" in cell.metadata.get("tags", []):
            cell.metadata["jupyter"] = {"source_hidden": True}
        outputs: list[NotebookNode] = []
        for output in cell.get("outputs", []):
            if outputs and "name" in output and outputs[-1].get("name") == output.name:
                outputs[-1].text += output.text  # where a stream breaks depends on timing
            else:
                outputs.append(output)
        if outputs:
            cell.outputs = outputs
    return notebook
