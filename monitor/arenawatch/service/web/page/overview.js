// The headline that answers "is all well?", and a card for each camera.

import { arrange, byId, copyOf, moment, placeUrl, plural, refreshPicture, setBadge, setMuting, setText, setVeil } from "./common.js";

const MANY = 8;
const cards = new Map();

const openIncidents = (camera, kind) => camera.open.filter((event) => event.kind === kind);
const mutedArenas = (camera) => Object.keys(camera.muted_arenas);
const anyMuted = (camera) => camera.muted || mutedArenas(camera).length > 0;
// A behaviour incident stays open while its camera is blind or restarting. What is muted is still scored.
const isAlerting = (camera) => (camera.state === "alert" && !anyMuted(camera)) || openIncidents(camera, "behaviour").length > 0;

function latestReason(events) {
  const others = events.length > 1 ? ` And ${plural(events.length - 1, "more open incident")}.` : "";
  return events.length ? events.at(-1).reason + others : "";
}

function names(cameras) {
  return cameras.length > 3 ? plural(cameras.length, "camera") : cameras.map((camera) => camera.name).join(", ");
}

function verdict(status, heardAt, chosen) {
  if (status.silent) {
    const since = heardAt ? `Last heard at ${moment(heardAt)}. ` : "";
    return ["unknown", "The monitor is not answering", `${since}Your cameras may not be watched.`];
  }
  if (status.stuck) return ["unknown", "The monitor is stuck", "No alerts are going out. Check its disk, then restart it."];
  const among = (state) => status.cameras.filter((camera) => camera.state === state && !camera.muted && !isAlerting(camera));
  const alerting = status.cameras.filter(isAlerting);
  const [blind, warming, normal] = ["cannot_see", "warming_up", "normal"].map(among);
  const muted = status.cameras.filter((camera) => camera.muted);
  const tally = Object.entries({ "in alert": alerting, "cannot see": blind, "warming up": warming, normal, muted })
    .filter(([, cameras]) => cameras.length)
    .map(([text, cameras]) => `${cameras.length} ${text}`.replaceAll(" ", "\u00a0"))
    .join(" · ");
  const why = (cameras, kind) => (cameras.length === 1 && cameras[0] === chosen && latestReason(openIncidents(chosen, kind))) || tally;
  if (alerting.length) return ["alert", `Unusual behaviour: ${names(alerting)}`, why(alerting, "behaviour")];
  if (blind.length) return ["cannot_see", `Cannot see: ${names(blind)}`, why(blind, "camera")];
  if (warming.length) return ["warming_up", `Warming up: ${names(warming)}`, tally];
  if (muted.length) return ["muted", `Muted: ${names(muted)}`, "A muted camera raises no alert."];
  const partly = status.cameras.filter(anyMuted);
  if (partly.length) {
    const arenas = partly.flatMap(mutedArenas);
    const which = arenas.length > 3 ? plural(arenas.length, "arena") : arenas.join(", ");
    return ["muted", `Muted: ${which} of ${names(partly)}`, "A muted arena raises no alert. All else is well."];
  }
  return ["normal", "All is well", `Normal motion on ${plural(normal.length, "camera")}.`];
}

export function showHeadline(status, heardAt, chosen) {
  const [state, title, detail] = verdict(status, heardAt, chosen);
  const headline = byId("headline");
  headline.dataset.state = state;
  headline.querySelector("use").setAttribute("href", `#icon-${state}`);
  setText(headline.querySelector("h1"), title);
  setText(headline.querySelector("p"), detail);
  document.title = `${title} · Arenawatch`;
  byId("not-durable").hidden = status.durable !== false;
}

function cardOf(camera, now) {
  if (!cards.has(camera.name)) cards.set(camera.name, copyOf("card"));
  const card = cards.get(camera.name);
  const frame = card.querySelector(".picture");
  const figures = camera.score === null ? "No verdict" : `Score ${camera.score.toFixed(2)} · ${plural(camera.objects, "object")}`;
  card.href = placeUrl(camera.name);
  card.dataset.state = isAlerting(camera) ? "alert" : camera.state;
  frame.dataset.camera = camera.name;
  setText(card.querySelector("h2"), camera.name);
  setText(card.querySelector("p"), (camera.state !== "normal" && latestReason(camera.open)) || figures);
  setBadge(card.querySelector(".state"), camera.state);
  setMuting(card.querySelector(".muting"), camera.muted);
  setVeil(frame, camera, now);
  return card;
}

export function showCards(status) {
  const rank = (camera) => (isAlerting(camera) ? 0 : camera.state === "cannot_see" ? 1 : 2);
  const ordered = [...status.cameras].sort((a, b) => rank(a) - rank(b));
  byId("cameras").classList.toggle("many", ordered.length > MANY);
  arrange(byId("cameras"), ordered.map((camera) => cardOf(camera, status.time)));
}

// One at a time, so that a wall of cameras never crowds out the status.
export async function refreshCardPictures() {
  for (const [name, card] of cards) await refreshPicture(card.querySelector(".picture"), name);
}
