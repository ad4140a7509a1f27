"""The kinds of file that Arenawatch writes, and how each is known by its first bytes.

A new kind of output is one more line here, and a call of `outputs.check_outputs` before the work starts.
A pattern must go on matching what earlier releases wrote.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class OutputKind:
    """`start` is a regular expression for how such a file begins, in which a dot matches any byte."""

    name: str
    start: bytes
    replaceable: bool = True  # by another of its kind, without --overwrite


def _table(name: str, header: bytes) -> OutputKind:
    return OutputKind(name, header + rb"\r?\n")


def _page(name: str, title: bytes) -> OutputKind:
    return OutputKind(name, rb"<!doctype html>.*<title>%b [^<]* \xc2\xb7 Arenawatch</title>" % title)


# Footage cannot be made again, and nothing in a video shows that it is only an overlay or a simulation.
VIDEO = OutputKind("a video", rb"....ftyp|\x1aE\xdf\xa3|RIFF....AVI |G.{187}G", replaceable=False)
MODEL = OutputKind("a model", rb"PK\x03\x04.{26}(arrays/0\.npy|model\.json)")
# Users give their own tables these columns too, so the number of decimals has to fit as well.
TRACKS = OutputKind(
    "a table of tracks",
    rb"frame,time_s,id,x,y(,arena)?\n(-?\d+,-?\d+\.\d{6},(,,|-?\d+(,-?\d+\.\d\d){2})(?(1),|\n)|\Z)",
)
MEASURES = _table(
    "a table of measures",
    b"source,time_s,time,arena,(id,)?objects,coverage,activity,speed,moving_share,moving_speed,turn_deg,"
    b"mean_x,mean_y,spread,bin_s,unit",
)
SCORES = OutputKind("a table of scores", rb"time_s,score\n(-?\d+\.\d{3},|\Z)")
SCAN_REPORT = _page("a scan report", b"Scan of")
TRAINING_REPORT = _page("a training report", b"Training of")
TRUTH = OutputKind("a simulation’s truth", rb'\{\s+"system": "\w+",\s+"duration_s"')

FORECAST = _table("a table of forecasts", b"time_s,figure,forecast,low,high,observed,decoded")
DENSITY = _table("a table of densities", b"time_s,x,y,density")
DISPLACEMENT = _table("a table of displacements", b"time_s,msd_px2(,z)?")
LATENTS = _table("a table of latents", b"model,time_s,z,smoothed,solved")
REPRODUCTION = OutputKind("a reproduction’s results", rb'\| Short is \d+ frames|\{\s+"ants20": \{')
# Users draw with Matplotlib too. Ours have 110 dots an inch, or the width in points of a row of panels.
_WIDTH_PT = rb"(453\.6|604\.8|907\.2|1209\.6)"
FIGURE = OutputKind(
    "a figure",
    rb"\x89PNG.*Matplotlib.*pHYs\x00\x00\x10\xeb"
    rb'|<\?xml.*<svg [^>]*width="%bpt".*Matplotlib'
    rb"|%%PDF.*/MediaBox\s\[\s0\s0\s%b\s" % (_WIDTH_PT, _WIDTH_PT),
)
