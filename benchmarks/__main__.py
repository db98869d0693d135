"""`make bench`; or `make bench ONLY="hamming startup"` for some groups, keeping the other rows.

On a processor with AVX-512, the races run a second time with everything held to AVX2.
"""

import os
import subprocess
import sys
import warnings
from pathlib import Path

import pandas as pd
from benchmarks import costs, page, races
from benchmarks.timing import run

from hamnet.kernels.lanes import TARGET_FEATURES

RESULTS = Path(__file__).parent / "results"
TARGET = (
    "AVX-512"
    if "+avx512f" in TARGET_FEATURES
    else "AVX2"
    if "+avx2" in TARGET_FEATURES
    else "other"
)
AS_AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+popcnt,+bmi,+bmi2,+sse4.2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
    # On Zen 4 and 5, OpenBLAS 0.3.34 would give Haswell's kernels blocks that overrun their stack.
    "OPENBLAS_L2_SIZE": "512",
    "FAISS_SIMD_LEVEL": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "OPENCV_CPU_DISABLE": "AVX512-SKX",
}

warnings.simplefilter("ignore")  # both sides warn of the fixed numbers of steps that we ask for
groups = {group.__name__: group for group in [*races.GROUPS, *costs.TABLES]}
chosen = sys.argv[1:] or list(groups)
if unknown := set(chosen) - set(groups):
    sys.exit(f"no such group: {', '.join(unknown)}; choose from {', '.join(groups)}")
(RESULTS / TARGET).mkdir(exist_ok=True)
for name in chosen:
    if groups[name] in costs.TABLES:
        table, folder = groups[name](), RESULTS
    else:
        table, folder = pd.DataFrame(run(race) for race in groups[name]()), RESULTS / TARGET
    print(table.to_string(index=False), end="\n\n", flush=True)
    table.to_csv(folder / f"{name}.csv", index=False, lineterminator="\n")
if TARGET == "AVX-512" and (again := [name for name in chosen if groups[name] in races.GROUPS]):
    subprocess.run(
        [sys.executable, "-m", "benchmarks", *again], env=os.environ | AS_AVX2, check=True
    )
page.rewrite(
    RESULTS, [group.__name__ for group in races.GROUPS], [t.__name__ for t in costs.TABLES]
)
