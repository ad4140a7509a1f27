"""Frames to positions and camera faults. Start at `vision`, which uses a `Look` that `learning` made.

Tracking is done in a reduced copy of each frame, the view. Its pixels are called cells, to tell them from
the pixels of the footage. A point is the complex number x + iy.
"""
