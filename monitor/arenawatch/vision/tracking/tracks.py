"""What is kept about each body being followed: one row of a structured array. Lengths are in cells."""

import numpy as np

CANDIDATE = -1  # the id of a track that has yet to show that it is an animal
TRACK = np.dtype(
    [
        ("id", np.int64),
        ("arena", np.int64),  # which it never leaves
        ("label", np.int64),  # of the blob that it is in; 0 while hidden
        ("centre", np.complex128),
        ("velocity", np.complex128),  # a second
        ("pace", np.float64),  # its mean speed over the last frames that were no repeats
        ("area", np.float64),
        ("spread", np.float64),
        ("stretch", np.complex128),
        ("origin", np.complex128),  # where it was first seen
        ("born", np.int64),  # in which frame
        ("born_s", np.float64),
        ("seen_s", np.float64),
        ("touched_s", np.float64),  # when it last shared a blob
        ("jolted_s", np.float64),  # when it last was far from where it was expected
        ("past", np.complex128, 4),  # its centre at the last reviews of its appearance
        ("buried_s", np.float64),  # for how long its blob has been too small to hold it
        ("appearance_sum", np.complex128),  # of its latest samples; see appearance.py
        ("samples", np.float64),  # how many that sum holds
        ("appearance", np.complex128),  # its usual one; 0 until that is known
    ]
)
