"""Learning the tracker's settings from footage."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import cv2
import numpy as np

from arenawatch.core.arrays import Picture
from arenawatch.core.errors import InputError
from arenawatch.core.limits import MAX_OBJECTS
from arenawatch.observations import Frame
from arenawatch.sources.footage import Footage
from arenawatch.vision.arenas.counts import counted, sharing_layout
from arenawatch.vision.arenas.finding import find_layout
from arenawatch.vision.health.restoration import Restorer
from arenawatch.vision.health.scene_check import SceneCheck
from arenawatch.vision.learning.captions import caption_mask
from arenawatch.vision.learning.clutter import restless_places
from arenawatch.vision.learning.edges import find_landmarks
from arenawatch.vision.learning.estimation import estimate_without_scenery
from arenawatch.vision.learning.patchwork import estimate_patchwork
from arenawatch.vision.learning.region import region_mask
from arenawatch.vision.learning.sampling import (
    SceneEstimate,
    estimate_scene,
    estimate_still_scene,
    seems_dark,
)
from arenawatch.vision.learning.swarms import by_motion, carried_share, churns, estimate_swarm, flow_speed
from arenawatch.vision.learning.trial import Trial, fast_speed, tried
from arenawatch.vision.scene.layout import Layout
from arenawatch.vision.scene.levels import BLACK, quantile, ranked, unlikeness
from arenawatch.vision.scene.model import HASTE, Overrides, SceneModel
from arenawatch.vision.scene.pictures import (
    all_changed,
    grown,
    reduced,
    resized,
    same_aspect,
    sharpness,
    thumbnail,
)

BURSTS = 32  # moments spread over a reference, of two frames each
KEPT_PIXELS = 3840 * 2160  # larger frames are reduced as they are read, which bounds memory
FIRST_CELLS = 600_000  # the picture in which the bodies are first measured
MIN_SIDE = 320  # cells along the longer side: fewer would save little and lose small objects
MIN_AREA, MIN_WIDTH = 16.0, 2.8  # cells that a body needs for its heading to show
ALIKE = 0.3  # log ratio of grey levels; exposure drifts by less, day and night differ by more
MIN_BURSTS = 7  # a second light must last for a fifth of a recording to be a scene
MIN_FRAME_PX = 16
LONGEST_STALL_S = 1.4  # a sudden freeze is reported that much later, and has to be within 2 s
LEAST_CONTRAST = 0.03  # of the learnt one, relative to the light: a veil over a black floor leaves so little
HOPELESS = 0.5  # of the motion: if the best settings explain less, the scene is watched by its motion alone
HEAP = 0.2  # so it is if a smaller share of the moving points go where their blobs go
GOOD = 0.9  # of the motion: settings that explain this much are kept, and no others tried
BETTER = 0.08  # of the motion: how much more the less likely settings must explain


@dataclass(frozen=True)
class _Sample:
    name: str
    width: int
    height: int
    bursts: list[list[Frame]]
    roi: Picture
    layout: Layout

    def shape(self, halvings: int) -> tuple[int, int]:
        return max(1, self.height >> halvings), max(1, self.width >> halvings)

    def pairs(self, shape: tuple[int, ...]) -> list[tuple[Frame, Frame]]:
        """Return successive frames, from about eight moments."""
        bursts = self.bursts[:: max(1, len(self.bursts) // 8)]
        return [pair for burst in bursts for pair in pairwise(_reduced(burst, shape))]

    def reduced(self, shape: tuple[int, ...]) -> tuple[Picture, Picture]:
        """Return one picture of each burst, all under the same light, and the region of interest."""
        stack = np.stack([resized(burst[0].pixels, shape) for burst in self.bursts])
        views = np.stack([thumbnail(picture) for picture in stack])
        gains = np.median((ranked(views, 0.5) + BLACK) / (views + BLACK), axis=(1, 2))
        for picture, gain in zip(stack, gains, strict=True):
            cv2.addWeighted(picture, gain, picture, 0, BLACK * (gain - 1), dst=picture)
        roi = resized(self.roi, shape)
        return stack, (roi >= max(1, roi.max() // 2)).astype(np.uint8) * np.uint8(255)


def learn_scenes(references: Sequence[Footage], overrides: Overrides = Overrides()) -> tuple[SceneModel, ...]:  # noqa: B008
    """Return one scene for each clearly different picture among the references."""
    scenes: list[SceneModel] = []
    still: list[_Sample] = []
    first: _Sample | None = None
    for footage in references:
        sample = _sample(footage, overrides, first)
        if sample is None:
            continue
        first = first or replace(sample, bursts=[])
        for bursts in _by_light(sample.bursts):
            if scene := _learn(lit := replace(sample, bursts=bursts), overrides):
                scenes.append(scene)
            else:
                still.append(lit)
    if first is None:
        raise InputError("The reference has no frame to learn from; check that it plays, or exclude less.")
    if not scenes:
        where = " inside the region of interest" if overrides.roi else ""
        raise InputError(
            f"Nothing moves in {', '.join(dict.fromkeys(sample.name for sample in still))}{where}; "
            "use footage in which the objects move and stand out from the background."
        )
    for sample in still:  # such as a night's sleep beside a busy day
        stack, roi = sample.reduced(scenes[0].background.shape)
        if found := estimate_still_scene(stack, roi, scenes[0].body):
            scenes.append(replace(_scene(sample, found, overrides), speed=scenes[0].speed))
    distinct = _distinct(sharing_layout(scenes))
    if overrides.boxes:
        view = thumbnail(next(references[0].frames()).pixels)
        distinct = [replace(scene, boxes=overrides.boxes, boxes_view=view) for scene in distinct]
    return tuple(distinct)


def _sample(footage: Footage, overrides: Overrides, first: _Sample | None) -> _Sample | None:
    """Return None if the footage gives no frames, as when all of it is excluded."""
    bursts: list[list[Frame]] = []
    height = width = 0
    for burst in footage.bursts(BURSTS, 2):
        height, width = (height, width) if bursts else burst[0].shape
        step = 1 + int((width * height / (KEPT_PIXELS + 1)) ** 0.5)
        shape = (height // step, width // step)
        bursts.append(_reduced(burst, shape))
    if not bursts:
        return None
    if min(width, height) < MIN_FRAME_PX:
        raise InputError(
            f"{footage.name} has no picture of at least {MIN_FRAME_PX} pixels each way to track in."
        )
    if first and not same_aspect(width, height, first.width, first.height):
        raise InputError(
            f"{footage.name} is {width}×{height} but {first.name} is {first.width}×{first.height}, another "
            "aspect ratio; use references of one view."
        )
    roi = first.roi if first else region_mask(overrides.roi, width, height)
    if not first and not overrides.roi:
        roi = ~caption_mask([burst[0].pixels for burst in bursts])
    if first:
        return _Sample(footage.name, width, height, bursts, roi, first.layout)
    layout, roi = find_layout([burst[0].pixels for burst in _by_light(bursts)[0]], roi, overrides)
    return _Sample(footage.name, width, height, bursts, roi, layout)


def _reduced(burst: list[Frame], shape: tuple[int, ...]) -> list[Frame]:
    return [Frame(frame.index, frame.time_s, reduced(frame, shape).pixels) for frame in burst]


def _by_light(bursts: list[list[Frame]]) -> list[list[list[Frame]]]:
    """Group the bursts of a recording that spans day and night, leaving out dusk and brief faults."""
    views = [thumbnail(burst[0].pixels) for burst in bursts]
    apart = np.array([[unlikeness(a[::2, ::2], b[::2, ::2]) for a in views] for b in views])
    if (apart < ALIKE).sum(axis=1).max() < min(MIN_BURSTS, len(bursts)):  # a swarm fills the picture
        apart = np.array(
            [[unlikeness(a.mean(keepdims=True), b.mean(keepdims=True)) for a in views] for b in views]
        )
    groups: list[list[list[Frame]]] = []
    left = np.ones(len(bursts), np.bool_)
    while left.any():
        alike = (apart < ALIKE) & left & left[:, None]
        typical = (alike * (1 - apart)).sum(axis=1).argmax()
        if groups and alike[typical].sum() < MIN_BURSTS:
            break
        groups.append([bursts[i] for i in np.flatnonzero(alike[typical])])
        left &= apart[typical] > 2 * ALIKE
    return groups


def _learn(sample: _Sample, overrides: Overrides) -> SceneModel | None:
    """Try the likelier shade, the other, and both, until the bodies found explain what moves."""
    halvings = 0
    while np.prod(sample.shape(halvings)) > FIRST_CELLS:
        halvings += 1
    stack, roi = sample.reduced(sample.shape(halvings))
    restless = restless_places(stack, roi)

    def attempt(dark: bool | None) -> Trial | None:
        found = _with_shade(sample, overrides, dark, halvings, restless)
        return tried(_scene(sample, found, overrides), found.stack) if found else None

    dark = overrides.polarity == "dark" if overrides.polarity else seems_dark(stack, roi)
    best = attempt(dark)
    if not overrides.polarity and not (best and best.merit >= GOOD):
        other = attempt(not dark)
        best = other if other and other.merit > (best.merit + BETTER if best else -1) else best
        if best and best.explained < GOOD and not overrides.threshold:
            other = attempt(None)
            best = other if other and other.explained > best.explained + BETTER else best
    scene = replace(best.scene, explained=best.explained) if best else None
    told = overrides.polarity or overrides.threshold or overrides.body_px or overrides.objects
    if told or overrides.tracker == "csrt":
        return scene
    if scene and scene.explained >= HOPELESS and carried_share(scene, sample.pairs(scene.roi.shape)) >= HEAP:
        return scene
    pairs = sample.pairs(roi.shape)
    speed = flow_speed(pairs, roi, proven=scene is not None or churns(stack, pairs))
    return by_motion(_scene(sample, estimate_swarm(stack, roi), overrides), speed) if speed else scene


def _with_shade(
    sample: _Sample, overrides: Overrides, dark: bool | None, halvings: int, restless: Picture
) -> SceneEstimate | None:
    """Estimate the scene at a moderate resolution, then at the coarsest that still shows a body's shape."""
    estimates: dict[int, SceneEstimate | None] = {}
    while halvings not in estimates:
        stack, roi = sample.reduced(sample.shape(halvings))
        length = overrides.body_px and min(overrides.body_px / 2**halvings, max(roi.shape))
        estimate = partial(estimate_patchwork, stack, length=length)
        if dark is not None:
            estimate = partial(estimate_scene, stack, dark=dark, threshold=overrides.threshold, length=length)
        places = (resized(restless, roi.shape) > 0) * roi
        found = estimates[halvings] = estimate_without_scenery(estimate, roi, places)
        if found is None:
            halvings = max(0, halvings - 1) if len(estimates) == 1 else next(iter(estimates))
        elif len(estimates) == 1:
            body = found.body
            spare = min((body.area / MIN_AREA) ** 0.5, body.width / MIN_WIDTH, max(roi.shape) / MIN_SIDE)
            halvings = max(0, halvings + int(np.floor(np.log2(spare))))
    return estimates[halvings]


def _scene(sample: _Sample, found: SceneEstimate, overrides: Overrides) -> SceneModel:
    roi, count = found.roi, overrides.objects or found.count
    if count > MAX_OBJECTS:
        raise InputError(
            f"{sample.name} shows about {count} objects, over the limit of {MAX_OBJECTS}; narrow the view "
            "with --roi, or give --threshold or --body-px if most of them are specks."
        )
    pairs = sample.pairs(roi.shape)
    pictures = [first.pixels for first, _ in pairs] or list(found.stack)
    # Landmarks may lie a little outside the region, where its walls are.
    usable = grown(roi, max(roi.shape) // 20) & ~found.doubtful
    scene = SceneModel(
        *(sample.width, sample.height, found.background, roi, found.level, found.noise, found.body, count),
        speed=0.0,
        landmarks=find_landmarks(found.background, usable, found.stack),
        sharpness=quantile(np.array([sharpness(picture) for picture in pictures]), 0.5),
        never_repeats=bool(pairs) and all(all_changed(a.pixels, b.pixels) for a, b in pairs),
        max_objects=overrides.objects or MAX_OBJECTS,
        tracker=overrides.tracker,
        layout=sample.layout,
        thresholds=found.thresholds,
        clutter=found.clutter,
        longest_stall_s=LONGEST_STALL_S,
        least_contrast=1 if overrides.threshold else LEAST_CONTRAST,
    )
    scene = replace(scene, edge_change=Restorer(scene).usual_edge_change(found.stack))
    scene = counted(scene, [burst[0] for burst in sample.bursts])
    if overrides.max_step_px and pairs:
        step_s = quantile(np.array([b.time_s - a.time_s for a, b in pairs]), 0.5)
        return replace(scene, speed=overrides.max_step_px / scene.cell_px / step_s / HASTE)
    return replace(scene, speed=fast_speed(scene, pairs))


def _distinct(scenes: list[SceneModel]) -> list[SceneModel]:
    """Keep the first of each group of scene models that show the same scene under much the same light."""
    distinct: list[SceneModel] = []
    for scene in scenes:
        for i, kept in enumerate(distinct):
            alike = unlikeness(thumbnail(kept.background), thumbnail(scene.background)) < ALIKE
            if alike and SceneCheck(kept).check(resized(scene.background, kept.background.shape), 0) is None:
                speed = scene.speed * kept.background.shape[1] / scene.background.shape[1]
                distinct[i] = replace(kept, count=max(kept.count, scene.count), speed=max(kept.speed, speed))
                break
        else:
            distinct.append(scene)
    return distinct
