"""An experiment's results as an SVG picture, with a panel for each study."""

from __future__ import annotations

import io
import math

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from circuitcheck.experiments.results import ExperimentResult, Study, title_of


def draw(result: ExperimentResult) -> str:
    count = len(result.studies)
    columns = 2 if count == 4 else count
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(4.6 * columns, 3.4 * rows), layout="constrained")
    figure.suptitle(title_of(result.experiment, result.preset))
    for place, study in enumerate(result.studies, 1):
        axes = figure.add_subplot(rows, columns, place, title=study.name)
        is_sweep = len({cell.model for cell in study.cells}) < len(study.cells)
        (_lines if is_sweep else _bars)(axes, study, next(iter(study.scored)))
        if axes.get_legend_handles_labels()[0]:
            axes.legend(fontsize="small")
    stream = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "circuitcheck"}):
        figure.savefig(stream, format="svg", metadata={"Date": None, "Creator": None})
    return stream.getvalue().rstrip()


def _lines(axes: Axes, study: Study, key: str) -> None:
    for model in dict.fromkeys(cell.model for cell in study.cells):
        cells = [cell for cell in study.cells if cell.model == model]
        widths, spreads = [cell.width for cell in cells], [cell.spread[key] or 0 for cell in cells]
        axes.errorbar(widths, [cell.mean[key] for cell in cells], spreads, fmt="o-", label=model)
        if floors := [cell.width_floor for cell in cells if cell.width_floor is not None]:
            axes.plot(widths, floors, "k_", markersize=14, label=f"{model}'s width floor")
    if key in study.entropy_floors:
        axes.axhline(study.entropy_floors[key], color="grey", linestyle=":", label="Entropy floor")
    axes.set_xscale("log", base=2)
    axes.set_xticks(widths, map(str, widths))
    axes.set(xlabel="Width", ylabel=f"{study.split.capitalize()} loss, in nats")


def _bars(axes: Axes, study: Study, key: str) -> None:
    names, means = [cell.model for cell in study.cells], [cell.mean[key] for cell in study.cells]
    spreads = [cell.spread[key] or 0 for cell in study.cells]
    bars = axes.barh(names, means, xerr=spreads, color="lightsteelblue")
    axes.bar_label(bars, fmt="%.3f", padding=4)
    floors = {cell.model: cell.width_floor for cell in study.cells if cell.width_floor is not None}
    if floors:
        axes.plot(list(floors.values()), list(floors), "r|", markersize=20, label="Width floor")
    if key in study.entropy_floors:
        axes.axvline(study.entropy_floors[key], color="grey", linestyle=":", label="Entropy floor")
    axes.set(xlim=(0, 1.3 * max(means)), ylim=(len(names) + 0.2 * bool(study.entropy_floors), -0.6))
    axes.set_xlabel(f"{study.split.capitalize()} loss, in nats")
