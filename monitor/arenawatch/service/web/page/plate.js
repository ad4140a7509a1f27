// The plate as a map, coloured by each arena's state or activity. Choosing an arena opens it.

import { STATE_NAMES, amount, byId, cameraUrl, getJson, placeUrl, plural, setText, svg } from "./common.js";

const SIZE = 1000; // of the map's longer side, in its own units
const LEAST_NAME_PX = 7;
const map = byId("map");
let drawn = null; // the camera and the model whose arenas are on the map
let cells = new Map();
let last = null;

export const groupOf = (arena) => cells.get(arena)?.dataset.group ?? "";

function box(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [left, top] = [xs, ys].map((values) => values.reduce((a, b) => Math.min(a, b)));
  const [right, bottom] = [xs, ys].map((values) => values.reduce((a, b) => Math.max(a, b)));
  return { left, top, width: right - left, height: bottom - top };
}

function cellOf({ name, group, outline }) {
  const { left, top, width, height } = box(outline);
  const size = Math.min(0.4 * height, (1.3 * width) / name.length, SIZE / 22);
  const cell = svg("a", { class: "cell" });
  const label = svg("text", { x: left + width / 2, y: top + height / 2, "font-size": size }, name);
  cell.append(svg("title", {}), svg("polygon", { points: outline.join(" ") }), label);
  Object.assign(cell.dataset, { group, size });
  return cell;
}

function drawMap(arenas) {
  cells = new Map();
  if (arenas.length) {
    const { left, top, width, height } = box(arenas.flatMap((arena) => arena.outline));
    const zoom = SIZE / Math.max(width, height);
    const placed = (outline) => outline.map(([x, y]) => [(x - left) * zoom, (y - top) * zoom]);
    map.setAttribute("viewBox", `-8 -8 ${width * zoom + 16} ${height * zoom + 16}`);
    cells = new Map(arenas.map((arena) => [arena.name, cellOf({ ...arena, outline: placed(arena.outline) })]));
  }
  map.replaceChildren(...cells.values());
  byId("arena-choice").replaceChildren(new Option("All arenas", ""), ...arenas.map(({ name }) => new Option(name, name)));
  byId("plate").hidden = !cells.size;
}

// `detail` is the camera's, or null to clear the map.
export async function refreshPlate(detail, arena) {
  const key = detail?.model ? `${detail.name}/${detail.model}` : null;
  if (key !== drawn) drawMap(key ? await getJson(`${cameraUrl(detail.name)}/arenas`) : []);
  [drawn, last] = [key, [detail, arena]];
  colour();
}

function colour() {
  const [detail, chosen] = last ?? [];
  if (!detail || !cells.size) return;
  const isMuted = (name) => Object.hasOwn(detail.muted_arenas, name);
  const activities = Object.values(detail.arenas).map((arena) => arena.activity).filter(Number.isFinite);
  const [least, most] = [Math.min(...activities), Math.max(...activities)];
  const zoom = map.getScreenCTM()?.a ?? 1;
  for (const [name, cell] of cells) {
    const { state, activity } = detail.arenas[name] ?? { state: "unknown", activity: null };
    const [muted, level] = [isMuted(name), most > least ? (activity - least) / (most - least) : 0];
    const facts = [name, cell.dataset.group, STATE_NAMES[state], muted && "muted"];
    Object.assign(cell.dataset, { state, muted, measured: activity !== null });
    cell.style.setProperty("--level", level);
    cell.classList.toggle("busy", level > 0.6);
    cell.classList.toggle("chosen", name === chosen);
    cell.classList.toggle("small", cell.dataset.size * zoom < LEAST_NAME_PX);
    cell.setAttribute("href", placeUrl(detail.name, name === chosen ? null : name));
    setText(cell.querySelector("title"), facts.filter(Boolean).join(" · "));
  }
  const choice = byId("arena-choice");
  if (document.activeElement !== choice) choice.value = chosen ?? "";
  byId("plate").dataset.colour = byId("colouring").value;
  byId("together").hidden = !detail.open.some((event) => event.details.whole);
  setText(byId("plate-title"), plural(cells.size, "arena"));
  setText(byId("least-active"), activities.length ? `${+least.toPrecision(3)}` : "");
  setText(byId("most-active"), detail.activity ? amount(most, detail.activity.unit) : "not measured yet");
  for (const item of byId("state-legend").children) {
    const { state } = item.dataset;
    const count = Object.entries(detail.arenas).filter(([name, arena]) => (isMuted(name) ? !state : arena.state === state)).length;
    item.hidden = !count;
    setText(item.lastElementChild, `${count} ${state === "alert" ? "in alert" : (STATE_NAMES[state] ?? "muted").toLowerCase()}`);
  }
}

export function connectPlate() {
  byId("colouring").onchange = colour;
  byId("arena-choice").onchange = ({ target }) => (location.hash = placeUrl(last[0].name, target.value || null));
}
