// The list of incidents, and the dialog that plays one.

import { arrange, byId, copyOf, duration, getJson, moment, query, setBadge, setText } from "./common.js";

const PAGE = 20;
const STEPS = { firing: "Raised", updated: "Updated", resolved: "Resolved" };
const SCALES = { fast: "Sudden change", slow: "Slow change", animal: "Single animal" };
const MOST_NAMED = 4;
const dialog = byId("incident-dialog");
let limit = PAGE;
let rows = new Map();
let opened = null;
let chosenSeq = null; // the update whose clip is shown, or null for the incident's first

export async function refreshIncidents({ camera, arena }) {
  const incidents = await getJson(`api/incidents${query({ limit: limit + 1, camera, arena })}`);
  setText(byId("incidents-title"), arena === null ? "Incidents" : `Incidents of ${arena}`);
  rows = new Map(incidents.slice(0, limit).map((incident) => [incident.incident, rowOf(incident)]));
  arrange(byId("incidents"), [...rows.values()]);
  byId("no-incidents").hidden = incidents.length > 0;
  byId("more").hidden = incidents.length <= limit;
  const inDialog = dialog.open && incidents.find((incident) => incident.incident === opened);
  if (inDialog) fillDialog(inDialog);
}

function setSource(element, url) {
  element.hidden = !url;
  if (url && element.getAttribute("src") !== url) element.src = url;
}

// The kind of a behaviour, and the arenas and animals that it concerns.
function tagsOf({ details: { scale, whole, arenas = [], ids = [] } }) {
  const listed = (noun, names) => (names.length > MOST_NAMED ? `${names.length} ${noun.toLowerCase()}s` : `${noun}${names.length > 1 ? "s" : ""} ${names.join(", ")}`);
  const where = whole ? "All arenas" : arenas.length && listed("Arena", arenas);
  return [SCALES[scale], where, ids.length && listed("Animal", ids)].filter(Boolean).join(" · ");
}

function rowOf(incident) {
  const row = rows.get(incident.incident) ?? copyOf("incident");
  const [first, last] = [incident.events[0], incident.events.at(-1)];
  const cause = incident.events.findLast((event) => event.state !== "resolved") ?? last;
  const [state, kind] = incident.kind === "camera" ? ["cannot_see", "Camera"] : ["alert", "Behaviour"];
  const lasted = incident.open ? "" : ` · lasted ${duration(last.source_s - last.onset_s)}`;
  const { fault, from, until } = first.details;
  const down = fault === "monitor_down";
  if (down) setBadge(row.querySelector(".badge"), "unknown", "Monitor down");
  else setBadge(row.querySelector(".badge"), incident.open ? state : "normal", `${kind} · ${incident.open ? "open" : "resolved"}`);
  setText(row.querySelector("strong"), incident.camera);
  setText(row.querySelector(".tags"), tagsOf(cause));
  setText(row.querySelector(".reason"), cause.reason);
  setText(row.querySelector(".when"), down ? `${moment(from)} to ${moment(until)}` : moment(first.time) + lasted);
  setSource(row.querySelector("img"), incident.snapshot);
  row.querySelector(".play").hidden = !incident.clip;
  row.querySelector("button").onclick = () => {
    [opened, chosenSeq] = [incident.incident, null];
    dialog.showModal();
    fillDialog(incident);
  };
  return row;
}

function fillDialog(incident) {
  const { camera, kind, events, later_evidence: later } = incident;
  const { snapshot, clip } = later.find(({ seq }) => seq === chosenSeq) ?? incident;
  const video = dialog.querySelector("video");
  const fresh = clip && video.getAttribute("src") !== clip;
  setText(byId("incident-title"), `${camera}: ${tagsOf(events.at(-1)) || `${kind} incident`}`);
  setSource(video, clip);
  setSource(dialog.querySelector("img"), clip ? null : snapshot);
  setText(dialog.querySelector(".veil"), clip || snapshot ? "" : "No picture was kept for this incident.");
  if (fresh) video.play().catch(() => {});
  for (const [id, url] of [["save-clip", clip], ["save-snapshot", snapshot]]) {
    Object.assign(byId(id), { hidden: !url, href: url ?? "" });
  }
  const version = `${events.at(-1).seq} ${later.length} ${chosenSeq}`;
  if (byId("story").dataset.version === version) return;
  byId("story").dataset.version = version;
  byId("story").replaceChildren(...events.map((event) => stepOf(event, incident)));
}

function showButton(seq, incident) {
  const button = document.createElement("button");
  button.disabled = seq === chosenSeq;
  button.textContent = button.disabled ? "Shown" : "Show";
  button.onclick = () => {
    chosenSeq = seq;
    fillDialog(incident);
  };
  return button;
}

function stepOf(event, incident) {
  const [step, when, what] = ["li", "span", "span"].map((tag) => document.createElement(tag));
  when.className = "soft";
  when.textContent = `${STEPS[event.state] ?? event.state} ${moment(event.time)}`;
  what.textContent = event.reason + (event.score === null ? "" : ` (score ${event.score.toFixed(2)})`);
  const later = incident.later_evidence;
  if (later.some(({ seq }) => seq === event.seq)) what.append(showButton(event.seq, incident));
  else if (later.length && event === incident.events[0]) what.append(showButton(null, incident));
  step.append(when, what);
  return step;
}

export function connectIncidents(refresh) {
  byId("more").onclick = () => {
    limit += 5 * PAGE;
    refresh();
  };
  dialog.onclick = ({ target, offsetX, offsetY }) => {
    const outside = offsetX < 0 || offsetY < 0 || offsetX > dialog.offsetWidth || offsetY > dialog.offsetHeight;
    if (target === dialog && outside) dialog.close();
  };
  dialog.onclose = () => {
    dialog.querySelector("video").pause();
    dialog.querySelector("video").removeAttribute("src");
  };
}
