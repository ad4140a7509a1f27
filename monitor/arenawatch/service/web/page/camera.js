// One camera's view: its picture, charts and equation, or one of its arenas.

import { drawChart } from "./chart.js";
import { amount, arrange, byId, cameraUrl, getJson, placeUrl, query, refreshPicture, setBadge, setMuting, setText, setVeil } from "./common.js";
import { chooseCourse, drawCourse, refreshCourse } from "./course.js";
import { groupOf, refreshPlate } from "./plate.js";

const MAX_SAMPLES = 1200;
let shown = null;
let arena = null;
let history = [];

export const chosenPlace = () => ({ camera: shown, arena });

export function choosePlace(camera, wantedArena) {
  byId("camera").hidden = camera === null;
  if (camera !== shown) {
    history = [];
    byId("live").dataset.camera = camera;
    byId("live").querySelector("img").hidden = true;
    byId("figure").replaceChildren();
    refreshPlate(null);
    drawCharts();
  }
  if (camera !== shown || wantedArena !== arena) {
    Object.assign(byId("close-up").dataset, { camera, arena: wantedArena });
    byId("close-up").querySelector("img").hidden = true;
    showArena({});
  }
  [shown, arena] = [camera, camera === null ? null : wantedArena];
  byId("arena").hidden = arena === null;
  byId("whole").hidden = arena !== null;
  byId("model").hidden = camera === null || arena !== null;
  chooseCourse(shown, arena);
}

function showArena({ state = "unknown", score, activity, expected }, unit) {
  setBadge(byId("arena-state"), state);
  setText(byId("arena-score"), score?.toFixed(2) ?? "–");
  setText(byId("arena-activity"), amount(activity, unit));
  setText(byId("arena-expected"), amount(expected, unit));
}

function showNotes(notes) {
  const lines = notes.map((note, place) => {
    const line = byId("notes").children[place] ?? Object.assign(document.createElement("p"), { className: "warning" });
    setText(line, note);
    return line;
  });
  arrange(byId("notes"), lines);
}

export function showCamera(camera, now) {
  const percent = (share) => `${+(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`;
  setText(byId("camera-name"), camera.name);
  setBadge(byId("camera-state"), camera.state);
  setMuting(byId("camera-muted"), camera.muted);
  byId("mute").hidden = Boolean(camera.muted) || camera.state === "unknown";
  byId("unmute").hidden = !camera.muted;
  setVeil(byId("live"), camera, now);
  setVeil(byId("close-up"), camera, now);
  showNotes(camera.notes);
  byId("camera").classList.toggle("no-pictures", !camera.pictures);
  const muted = Object.hasOwn(camera.muted_arenas, arena) ? camera.muted_arenas[arena] : null;
  setText(byId("arena-name"), [arena, groupOf(arena)].filter(Boolean).join(" · "));
  setMuting(byId("arena-muted"), muted);
  byId("mute-arena").hidden = Boolean(muted) || camera.state === "unknown";
  byId("unmute-arena").hidden = !muted;
  if (camera.state === "unknown") showArena({});
  setText(byId("fact-score"), camera.score?.toFixed(2) ?? "–");
  setText(byId("fact-objects"), `${camera.objects ?? "–"}`);
  setText(byId("fact-coverage"), camera.coverage === null ? "–" : percent(camera.coverage));
  setText(byId("fact-drops"), camera.frames ? percent(camera.drops / (camera.frames + camera.drops)) : "–");
}

export async function refreshCamera() {
  const [name, last] = [shown, history.at(-1)];
  if (name === null) return;
  const detail = await getJson(cameraUrl(name) + query({ after: last?.source_s }));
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
  if (arena !== null && Object.hasOwn(detail.arenas, arena)) showArena(detail.arenas[arena], detail.activity?.unit);
  else if (arena !== null && detail.model) return location.replace(placeUrl(name)); // a link from another model's time
  await Promise.all([refreshPlate(detail, arena), refreshCourse(detail.source_s)]);
}

export async function refreshLivePicture() {
  if (arena !== null) await refreshPicture(byId("close-up"), shown, arena);
  else if (shown !== null) await refreshPicture(byId("live"), shown);
}

function drawCharts() {
  const key = byId("figure").value;
  const [observed, expected, low, high] = [0, 1, 2, 3].map((place) => (sample) => sample.figures[key]?.[place]);
  byId("figure").parentElement.hidden = !key;
  drawChart(byId("score-chart"), history, { lines: { observed: (sample) => sample.score }, threshold: 1 });
  drawChart(byId("figure-chart"), history, { lines: { expected, observed }, band: [low, high] });
}

export function connectCharts() {
  byId("figure").onchange = drawCharts;
  addEventListener("resize", () => (drawCharts(), drawCourse()));
}
