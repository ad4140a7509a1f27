"""Writing an analysis as a figure or as a table, by the output's suffix."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from arenawatch.core.errors import InputError
from arenawatch.core.output_kinds import FIGURE, OutputKind
from arenawatch.core.outputs import check_outputs, replacing
from arenawatch.observations import Tracks
from arenawatch.sources.tables.tracks_csv import write_tracks

PICTURES = (".png", ".svg", ".pdf")


def check_results(
    outputs: Sequence[Path], table: OutputKind, inputs: Iterable[str | Path | None], overwrite: bool
) -> None:
    """`table` is the kind of table that the analysis writes."""
    kinds = [(output, FIGURE if output.suffix.lower() in PICTURES else table) for output in outputs]
    check_outputs(kinds, inputs, overwrite=overwrite)
    for output in outputs:
        if output.suffix.lower() not in (".csv", *PICTURES):
            raise InputError(f"{output} names no table or figure; end it with .csv, {', '.join(PICTURES)}.")


def write_results(
    outputs: Sequence[Path], table: Tracks | Mapping[str, ArrayLike], draw: Callable[[], Figure]
) -> None:
    for output in outputs:
        if output.suffix.lower() in PICTURES:
            write_figure(output, draw())
        elif isinstance(table, Tracks):
            write_tracks(output, table)
        else:
            with replacing(output) as scratch:
                pd.DataFrame(table).to_csv(scratch, index=False, float_format="%.10g")


def write_figure(path: Path, figure: Figure) -> None:
    with replacing(path) as scratch:
        figure.savefig(scratch)
