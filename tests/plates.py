"""A plate as an activity table."""

import numpy as np
import pandas as pd

WELLS = [f"{row}{column}" for row in "AB" for column in (1, 2, 3)]


def plate_table(minutes, seed, wells=WELLS):
    """Return counts for four animals in each well."""
    times = pd.date_range("2027-03-01 09:00", periods=minutes, freq="min")
    table = pd.MultiIndex.from_product([times, wells, range(4)], names=["time", "arena", "id"]).to_frame(
        False
    )
    return table.assign(activity=np.random.default_rng(seed).poisson(40, len(table)))
