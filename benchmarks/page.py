"""Puts the measured tables and their plot into docs/speed.md, so that the page cannot go stale."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt

from hamnet.output import plots

DOCS = Path(__file__).parents[1] / "docs"
TARGETS = {"AVX2": (plots.BLUE, "o"), "AVX-512": (plots.ORANGE, "s")}


def rewrite(results: Path, groups: list[str], tables: list[str]) -> None:
    ratios = _ratios(results, groups)
    blocks = {name: markdown(pd.read_csv(results / f"{name}.csv")) for name in tables}
    shown = ratios.astype(object)
    for target in TARGETS:
        shown[target] = [
            "–" if np.isnan(ratio) else f"{ratio:,g}" if ratio >= goal else f"**{ratio:g}**"
            for ratio, goal in zip(ratios[target], ratios["target"], strict=True)
        ]
    blocks["ratios"] = markdown(shown)
    text = (DOCS / "speed.md").read_text(encoding="utf-8")
    for name, block in blocks.items():
        text = re.sub(
            f"(?s)(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", f"\n{block}\n", text, count=1
        )
    (DOCS / "speed.md").write_text(text, encoding="utf-8")
    (DOCS / "speed.png").write_bytes(plot(ratios))


def _ratios(results: Path, groups: list[str]) -> pd.DataFrame:
    """The rows of AVX2, which every x86 machine can measure, with AVX-512's ratios beside them."""
    narrow, wide = (
        pd.concat(
            pd.read_csv(path) for g in groups if (path := results / target / f"{g}.csv").exists()
        ).rename(columns={"ratio": target})
        for target in TARGETS
    )
    table = narrow.merge(wide[["path", "size", "AVX-512"]], how="left")
    return table[["path", "size", "peer", "hamnet ms", "peer ms", "target", *TARGETS]]


def markdown(table: pd.DataFrame) -> str:
    cells = table.map(lambda cell: cell if isinstance(cell, str) else f"{cell:,g}")
    rows = [table.columns, ["---"] * len(table.columns), *cells.to_numpy()]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def plot(ratios: pd.DataFrame) -> bytes:
    plt.rcParams.update(plots.STYLE)
    figure, ax = plt.subplots(figsize=(9.5, 0.26 * len(ratios) + 1))
    for target, (color, marker) in TARGETS.items():
        ax.plot(ratios[target], ratios.index, marker, color=color, label=target)
    ax.plot(ratios["target"], ratios.index, "|", color="black", markersize=12, label="target")
    ax.set_yticks(ratios.index, ratios["path"] + ": " + ratios["size"], fontsize=9)
    ticks = [0.5, 1, 2, 5, 10, 50, 200, 1000]
    ax.set_xscale("log")
    ax.set_xticks(ticks, [f"{tick:,g}" for tick in ticks])
    ax.minorticks_off()
    ax.set(xlabel="times as fast as the fastest peer", ylim=(len(ratios), -1))
    ax.grid(axis="y", color="0.92")
    figure.legend(loc="outside upper center", ncols=3)
    return plots.png(figure)
