"""What the figures of `forecast` and `paper` have in common."""

import math

from matplotlib.axes import Axes
from matplotlib.figure import Figure

# The widths and the resolution are how `output_kinds.FIGURE` tells our figures from a user's own.
PANEL_INCHES, COLUMNS = (4.2, 3.4), 4
OBSERVED, SOLVED = "#0072B2", "#D55E00"  # distinct for colour-blind readers too


def panels(count: int, title: str) -> tuple[Figure, list[Axes]]:
    columns, rows = min(count, COLUMNS), math.ceil(count / COLUMNS)
    size = (PANEL_INCHES[0] * max(columns, 1.5), PANEL_INCHES[1] * rows + 0.4)  # with room for the title
    figure = Figure(size, dpi=110, layout="constrained")
    figure.suptitle(title, parse_math=False)
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
