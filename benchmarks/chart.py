"""Draws docs/performance.svg from the first table in docs/performance.md."""

import re
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

DOCS = Path(__file__).resolve().parent.parent / "docs"

table = re.search(r"(?m)(^\|.*\n)+", (DOCS / "performance.md").read_text("utf-8"))[0]
rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]
ratios = [float(row[4].removesuffix("x")) for row in rows]

matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "fastmr", "font.size": 9})
figure = Figure(figsize=(8, 0.8 + 0.22 * len(rows)), layout="constrained")
axes = figure.subplots()
colors = ["#3b74b0" if ratio >= 1 else "#c8553d" for ratio in ratios]
bars = axes.barh(range(len(rows)), [ratio - 1 for ratio in ratios], left=1, color=colors)
axes.bar_label(bars, [f"{ratio:.1f}x" for ratio in ratios], padding=3)
axes.set_yticks(range(len(rows)), [row[0].replace("`", "") for row in rows], parse_math=False)
axes.set_xscale("log")
axes.set_xticks(ticks := [0.2, 0.5, 1, 2, 5, 10], [f"{tick}x" for tick in ticks])
axes.set(ylim=(len(rows) - 0.4, -0.6), xlim=(0.1, 2 * max(ratios)))
axes.set_xlabel("fastmr's speed against the fastest peer")
axes.spines[["top", "right"]].set_visible(False)
figure.savefig(DOCS / "performance.svg", metadata={"Date": None})
