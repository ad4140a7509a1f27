"""Seeded pictures of plates, tubes and racks, far more varied than those of `simulate`, with their truth."""

from dataclasses import dataclass

import cv2
import numpy as np

SIZES = {
    "wells": [(2, 3), (3, 4), (4, 6), (6, 8), (8, 12), (8, 12), (16, 24), (6, 4)],
    "tubes": [(1, 8), (1, 16), (10, 2), (16, 2), (12, 1), (2, 10)],
    "tanks": [(2, 3), (2, 3), (1, 4), (3, 4), (2, 2), (1, 2), (3, 5), (4, 1)],
}
FINE = 4


@dataclass
class Drawn:
    about: str
    size: tuple[int, int]
    pictures: list[np.ndarray]
    places: np.ndarray  # (arenas, n, 2): where an animal could be in each
    width_px: float


def drawn_grid(seed, width=960, pictures=24):
    rng = np.random.default_rng([seed, 16])
    kind = rng.choice(list(SIZES))
    rows, columns = SIZES[kind][rng.integers(len(SIZES[kind]))]
    walls = rng.choice(["backlit", "lines", "faint", "none"], p=[0.3, 0.35, 0.27, 0.08])
    frame = np.array([width, width * 3 // 4])
    pitch = frame * rng.uniform(0.6, 0.82) / (columns, rows)
    if kind == "wells":
        pitch[:] = pitch.min()
        inner = pitch * rng.uniform(0.7, 0.92)
    elif kind == "tubes":
        inner = pitch * np.where(pitch == pitch.min(), rng.uniform(0.45, 0.8), rng.uniform(0.8, 0.93))
    else:
        pitch = np.minimum(pitch, 1.8 * pitch.min())
        inner = pitch - rng.choice([0.02, 0.08, 0.2]) * pitch.min()
    centres = (
        np.indices((rows, columns)).reshape(2, -1).T[:, ::-1] - [(columns - 1) / 2, (rows - 1) / 2]
    ) * pitch
    if kind == "tanks":  # put on the shelf by hand
        centres += rng.uniform(-0.15, 0.15, centres.shape) * (pitch - inner)
    turn = np.exp(1j * np.radians(rng.uniform(-6, 6) * rng.integers(2)))
    slant, barrel = rng.uniform(-0.1, 0.1, 2) * rng.integers(2), rng.uniform(0, 0.04) * rng.integers(2)
    middle = frame * (0.5 + rng.uniform(-0.03, 0.03, 2))

    def seen(points):
        z = (points[..., 0] + 1j * points[..., 1]) * turn / (1 + points @ slant / (width / 2))
        z *= 1 - barrel * np.abs(z / (width / 2)) ** 2
        return np.stack([z.real, z.imag], axis=-1) + middle

    def outline(half, rounded=kind == "wells"):
        ring = np.exp(2j * np.pi * np.arange(48) / 48).view(float).reshape(-1, 2)
        return half * (ring if rounded else ring / np.abs(ring).max(axis=1, keepdims=True))

    def polygons(points):
        return list(np.rint(seen(points) * 2**FINE).astype(np.int32, order="C"))

    floor, rims = np.full(frame[::-1], 170, np.uint8), polygons(centres[:, None] + outline(inner / 2))
    thickness = 0
    if walls == "backlit":
        floor[:] = rng.uniform(20, 120)
        cv2.fillPoly(floor, rims, 200, cv2.LINE_AA, FINE)
    elif walls != "none":
        shade = 170 + rng.choice([-1, -1, 0.6]) * (
            rng.uniform(5, 12) if walls == "faint" else rng.uniform(30, 110)
        )
        cv2.polylines(floor, rims, True, shade, thickness := int(rng.integers(1, 4)), cv2.LINE_AA, FINE)
    for x, y in seen(centres + rng.uniform(-0.3, 0.3, centres.shape) * inner)[: (kind == "tanks") * 9 : 2]:
        cv2.circle(floor, (int(x), int(y)), int(inner.min() * rng.uniform(0.05, 0.15)), 140, -1)  # a stone
    if rng.integers(2):  # the plate's own edge, a label and a row of lamps
        edge = outline(pitch * (columns, rows) / 2 + rng.uniform(0.01, 0.05) * width, False)
        cv2.polylines(floor, polygons(edge[None]), True, 90, 3, cv2.LINE_AA, FINE)
        cv2.putText(floor, "plate 7", (10, frame[1] - 10), cv2.FONT_HERSHEY_SIMPLEX, 1, 10, 2)
        for y in range(20, frame[1], 47):
            cv2.circle(floor, (width - 14, y), 5, 255, -1)
    x, y = np.linspace(-1, 1, frame[0]), np.linspace(-1, 1, frame[1])[:, None]
    light = 1 - rng.uniform(0, 0.25) * (x**2 + y**2) + rng.uniform(-0.1, 0.1) * x
    for cells in ((9, 12), (120, 160)):
        light *= 1 + rng.uniform(0, 0.012) * cv2.resize(
            rng.standard_normal(cells), frame.tolist(), interpolation=2
        )
    light = light.astype(np.float32)

    body = np.clip(inner.min() * (0.5 if kind == "tubes" else 0.16), 6, 20)
    room = inner / 2 - body * 0.45
    stocked = rng.random((rows, columns)) > (rng.choice([0, 0.15, 0.3]) if rows * columns > 4 else 0)
    if walls == "none":  # nothing else could show a line of empty arenas
        stocked[0], stocked[:, 0] = True, True
    elif min(rows, columns) >= 4 and rng.random() < 0.3:  # outer wells dry out, so labs leave them empty
        stocked[[0, -1]], stocked[:, [0, -1]] = False, False
    homes = centres[stocked.ravel()].repeat(
        rng.integers(3, 8) if kind == "tanks" else rng.choice([1, 1, 3]), axis=0
    )
    habit = rng.choice(["roam", "rim", "side"], p=[0.5, 0.3, 0.2]) if walls != "none" else "roam"
    unit = rng.uniform(-1, 1, (pictures, len(homes), 2))
    if walls != "none" and rng.integers(2):  # in a short recording, each animal sees a part of its arena
        unit = np.abs((unit[0] + unit.cumsum(axis=0) * rng.choice([0.15, 0.4]) - 1) % 4 - 2) - 1
        habit += "ing slowly" * (habit == "roam")
    if habit == "rim":
        unit /= np.abs(unit).max(axis=2, keepdims=True) ** 0.85
    elif habit == "side":
        unit[..., 1] = 1 - 2 * np.abs(unit[..., 1]) ** 2.5
    asleep = rng.random(len(homes)) < 0.15
    unit[:, asleep] = unit[0, asleep]
    if kind == "wells":
        unit *= np.sqrt(1 - unit[..., ::-1] ** 2 / 2)
    shade, grain = rng.uniform(40, 125), rng.normal(0, rng.uniform(1, 3), 2 * floor.size).astype(np.float32)
    frames = []
    for animals in seen(homes + unit * room):
        picture = floor.copy()
        for i, place in enumerate(animals):
            angle = i * 50 if asleep[i] else rng.uniform(0, 180)
            cv2.ellipse(picture, (place.tolist(), (body, body * 0.4), angle), shade, -1, cv2.LINE_AA)
        noise = grain[rng.integers(floor.size) :][: floor.size].reshape(floor.shape)
        frames.append(cv2.add(picture * light * np.float32(rng.uniform(0.97, 1.03)), noise, dtype=cv2.CV_8U))
    sides = seen(centres[:, None] + np.array([[-1, 0], [1, 0]]) * inner / 2)
    return Drawn(
        f"{seed}: {rows}x{columns} {kind}, {walls}, {habit}, {stocked.sum()} stocked",
        (rows, columns),
        frames,
        seen(centres[:, None] + outline(room)),
        float(np.median(np.linalg.norm(sides[:, 1] - sides[:, 0], axis=1))) - (thickness and thickness + 1),
    )


def misplaced_share(drawn, layout):
    """The share of the places along the arenas' walls that the layout puts in another arena, or in none."""
    chart = layout.chart(drawn.pictures[0].shape, 1)
    x, y = np.moveaxis(np.rint(drawn.places).astype(int), 2, 0)
    found = chart[y.clip(0, len(chart) - 1), x.clip(0, chart.shape[1] - 1)]
    return float(np.mean(found != np.arange(len(found))[:, None]))
