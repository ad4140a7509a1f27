// The slow course of a camera, or of one arena: activity against what is expected, and the score.

import { drawChart } from "./chart.js";
import { byId, cameraUrl, getJson, query, setText } from "./common.js";

const MAX_SAMPLES = 1440;
const GAP_STEPS = 3; // a longer time without a sample is drawn as a gap
let shown = null;
let samples = [];
let stepS = null;

export function chooseCourse(camera, arena) {
  if (shown?.camera === camera && shown.arena === arena) return;
  [shown, samples] = [{ camera, arena }, []];
  drawCourse();
}

export async function refreshCourse(sourceS) {
  const place = shown;
  if (sourceS < samples.at(-1)?.source_s - stepS) samples = []; // after a restart, a recording begins again
  const course = await getJson(`${cameraUrl(place.camera)}/course${query({ arena: place.arena, after: samples.at(-1)?.source_s })}`);
  if (place !== shown) return;
  [samples, stepS] = [[...samples, ...course.samples].slice(-MAX_SAMPLES), course.step_s];
  byId("course").hidden = !stepS;
  setText(byId("course-title"), `Activity (${course.unit})`);
  drawCourse();
}

export function drawCourse() {
  const history = samples.flatMap((sample, place) => {
    const gap = place && sample.source_s - samples[place - 1].source_s > GAP_STEPS * stepS;
    return [...(gap ? [{ source_s: sample.source_s }] : []), { ...sample, state: sample.alert && "alert" }];
  });
  const [observed, expected, low, high, score] = ["observed", "expected", "low", "high", "score"].map((key) => (sample) => sample[key]);
  byId("course-charts").hidden = samples.length < 2;
  byId("no-course").hidden = samples.length >= 2;
  drawChart(byId("course-chart"), history, { lines: { expected, observed }, band: [low, high], slow: true });
  drawChart(byId("course-score-chart"), history, { lines: { observed: score }, threshold: 1, slow: true });
}
