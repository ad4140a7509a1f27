// One camera's view: its picture, charts, equation and muting.

import { drawChart } from "./chart.js";
import { byId, cameraUrl, getJson, refreshPicture, request, setBadge, setMuting, setText, setVeil } from "./common.js";

const MAX_SAMPLES = 1200;
let shown = null;
let history = [];

export function chooseCamera(name) {
  byId("camera").hidden = byId("model").hidden = name === null;
  if (name === shown) return;
  [shown, history] = [name, []];
  byId("live").dataset.camera = name;
  byId("live").querySelector("img").hidden = true;
  byId("figure").replaceChildren();
  drawCharts();
}

export function showCamera(camera, now) {
  const percent = (share) => `${+(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`;
  setText(byId("camera-name"), camera.name);
  setBadge(byId("camera-state"), camera.state);
  setMuting(byId("camera-muted"), camera.muted);
  byId("mute").hidden = Boolean(camera.muted) || camera.state === "unknown";
  byId("unmute").hidden = !camera.muted;
  setVeil(byId("live"), camera, now);
  setText(byId("fact-score"), camera.score?.toFixed(2) ?? "–");
  setText(byId("fact-objects"), `${camera.objects ?? "–"}`);
  setText(byId("fact-coverage"), camera.coverage === null ? "–" : percent(camera.coverage));
  setText(byId("fact-drops"), camera.frames ? percent(camera.drops / (camera.frames + camera.drops)) : "–");
}

export async function refreshCamera() {
  const [name, last] = [shown, history.at(-1)];
  if (name === null) return;
  const detail = await getJson(cameraUrl(name) + (last ? `?after=${last.source_s}` : ""));
  if (name !== shown) return;
  // After a restart, a recording's clock begins again.
  history = last && detail.source_s < last.source_s - 1 ? [] : [...history, ...detail.history].slice(-MAX_SAMPLES);
  setText(byId("equation"), detail.equation.join("\n"));
  setText(byId("model-id"), detail.model ?? "loading");
  const choice = byId("figure");
  for (const [key, { label, unit }] of Object.entries(detail.figures)) {
    const text = label[0].toUpperCase() + label.slice(1) + (unit ? ` (${unit})` : "");
    if (![...choice.options].some((option) => option.value === key)) choice.add(new Option(text, key));
  }
  drawCharts();
}

export async function refreshLivePicture() {
  if (shown !== null) await refreshPicture(byId("live"), shown);
}

function drawCharts() {
  const key = byId("figure").value;
  const [observed, expected, low, high] = [0, 1, 2, 3].map((place) => (sample) => sample.figures[key]?.[place]);
  byId("figure").parentElement.hidden = !key;
  drawChart(byId("score-chart"), history, { lines: { observed: (sample) => sample.score }, threshold: 1 });
  drawChart(byId("figure-chart"), history, { lines: { expected, observed }, band: [low, high] });
}

export function connectControls(refresh) {
  async function mute(seconds, reason = "") {
    const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify({ seconds, reason }) };
    const response = await request(`${cameraUrl(shown)}/mute`, options).catch(() => null);
    if (!response?.ok) {
      const answer = await response?.json().catch(() => null);
      alert(answer?.error ?? "The monitor did not confirm the change.");
    }
    refresh();
  }
  const form = byId("mute-dialog").querySelector("form");
  form.onsubmit = ({ submitter }) => void (submitter.value === "mute" && mute(Number(form.seconds.value), form.reason.value));
  byId("mute").onclick = () => byId("mute-dialog").showModal();
  byId("unmute").onclick = () => mute(0);
  byId("figure").onchange = drawCharts;
  addEventListener("resize", drawCharts);
}
