// A time chart in SVG. A sample without a value leaves a gap.

import { duration, svg } from "./common.js";

const MARGIN = { left: 44, right: 10, top: 8, bottom: 22 };
const SPANS_S = [30, 60, 120, 300];
const SLOW_MARKS_S = [5, 10, 30, 60, 120, 180, 360, 720, 1440, 2880, 10080].map((minutes) => 60 * minutes);
const SHORTEST_SLOW_S = 600;
const MARK_PX = 70; // the room that a time on the axis needs

function ticks(low, high) {
  const rough = (high - low) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => +((first + i) * step).toPrecision(6));
}

function runs(samples, holds) {
  const found = [[]];
  for (const sample of samples) holds(sample) ? found.at(-1).push(sample) : found.push([]);
  return found.filter((run) => run.length);
}

// An axis is its span and its marks, each of them a time ago and a text.
function recentAxis(length) {
  const span = SPANS_S.find((each) => each >= length) ?? SPANS_S.at(-1);
  const agos = span === 300 ? [300, 240, 180, 120, 60, 0] : [span, (span * 2) / 3, span / 3, 0];
  return [span, agos.map((ago) => [ago, ago === 0 ? "now" : span === 300 ? `−${ago / 60} min` : `−${ago} s`])];
}

// By the clock in the animals' room, if that is known. It goes back where a recording loops.
function slowAxis(length, history, width) {
  const { source_s: end, local_s: localS } = history.at(-1) ?? {};
  const span = Math.max(length, SHORTEST_SLOW_S);
  const step = SLOW_MARKS_S.find((each) => (each / span) * width >= MARK_PX) ?? span;
  const first = (localS ?? 0) % step;
  const agos = Array.from({ length: Math.floor((span - first) / step) + 1 }, (_, i) => first + i * step);
  const shown = step < 86400 ? { timeStyle: "short", hourCycle: "h23" } : { day: "numeric", month: "short" };
  const onClock = (ago) => {
    const near = history.find((sample) => sample.source_s >= end - ago && "local_s" in sample);
    return new Date(Math.round(near.local_s + end - ago - near.source_s) * 1000).toLocaleString([], { timeZone: "UTC", ...shown });
  };
  return [span, agos.map((ago) => [ago, Number.isFinite(localS) ? onClock(ago) : ago ? `−${duration(ago)}` : "now"])];
}

// `lines` maps a CSS class to a function from a sample to its value; `band` is a pair of such functions.
export function drawChart(chart, history, { lines, band = [], threshold, slow }) {
  const { width, height } = chart.getBoundingClientRect();
  const end = history.at(-1)?.source_s ?? 0;
  const length = end - (history[0]?.source_s ?? 0);
  const [span, marks] = slow ? slowAxis(length, history, width - MARGIN.left) : recentAxis(length);
  const samples = history.filter((sample) => sample.source_s >= end - span);
  const values = [...Object.values(lines), ...band].flatMap((value) => samples.map(value)).filter(Number.isFinite);
  if (threshold) values.push(0, 1.2 * threshold);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  if (!width || least > most) return chart.replaceChildren();

  const pad = Math.max(0.06 * (most - least), 1e-3 * Math.abs(most)) || 1;
  const [low, high] = [least >= 0 ? Math.max(0, least - pad) : least - pad, most + pad];
  const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
  const x = (time) => (right - ((end - time) / span) * (right - MARGIN.left)).toFixed(1);
  const y = (value) => (bottom - ((value - low) / (high - low)) * (bottom - MARGIN.top)).toFixed(1);
  const points = (run, value) => run.map((sample) => `${x(sample.source_s)},${y(value(sample))}`).join(" ");
  const path = (name, pieces) => svg("path", { class: name, d: pieces.join("") });
  const known = (...needed) => runs(samples, (sample) => needed.every((value) => Number.isFinite(value(sample))));

  const levels = ticks(low, high);
  const alerts = runs(samples, (sample) => sample.state === "alert");
  chart.replaceChildren(
    path("grid", levels.map((level) => `M${MARGIN.left},${y(level)}H${right}`)),
    path("alerting", alerts.map((run) => `M${x(run[0].source_s)},${MARGIN.top}H${x(run.at(-1).source_s)}V${bottom}H${x(run[0].source_s)}Z`)),
    path("band", band.length ? known(...band).map((run) => `M${points(run, band[0])} ${points([...run].reverse(), band[1])}Z`) : []),
    path("threshold", threshold ? [`M${MARGIN.left},${y(threshold)}H${right}`] : []),
    ...Object.entries(lines).map(([name, value]) => path(name, known(value).map((run) => `M${points(run, value)}`))),
    ...levels.map((level) => svg("text", { x: MARGIN.left - 6, y: y(level), dy: 4, "text-anchor": "end" }, level)),
    ...marks.map(([ago, text]) => svg("text", { x: x(end - ago), y: height - 5, "text-anchor": x(end - ago) < right - 12 ? "middle" : "end" }, text)),
  );
}
