// Small pieces that every part of the page uses. Text only ever enters the page through textContent.

export const STATE_NAMES = {
  normal: "Normal",
  alert: "Alert",
  warming_up: "Warming up",
  cannot_see: "Cannot see",
  unknown: "Unknown",
};
const TIMEOUT_MS = 4000;

export const byId = (id) => document.getElementById(id);
export const copyOf = (template) => byId(template).content.firstElementChild.cloneNode(true);
export const cameraUrl = (name) => `api/cameras/${encodeURIComponent(name)}`;
export const amount = (value, unit) => (Number.isFinite(value) ? `${+value.toPrecision(3)}\u00a0${unit}` : "–");
const given = (fields) => new URLSearchParams(Object.entries(fields).filter(([, value]) => (value ?? null) !== null));
export const query = (fields) => `?${given(fields)}`;
export const placeUrl = (camera, arena) => `#${given({ camera, arena })}`;
export const request = (url, options) => fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS), ...options });
export const plural = (count, noun) => `${count}\u00a0${noun}${count === 1 ? "" : "s"}`;

export async function getJson(url) {
  const response = await request(url);
  if (response.status === 401) location.reload(); // which leads to the sign-in form
  if (!response.ok) throw new Error(`${url}: ${response.status}`);
  return response.json();
}

// Leaving equal text alone keeps the user's selection, and keeps screen readers quiet.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function svg(tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

export function setBadge(badge, state, text = STATE_NAMES[state] ?? state) {
  if (badge.dataset.state === state && badge.textContent === text) return;
  const icon = svg("svg", { class: "icon", "aria-hidden": true });
  icon.append(svg("use", { href: `#icon-${state}` }));
  badge.dataset.state = state;
  badge.replaceChildren(icon, text);
}

export function setMuting(badge, muted) {
  badge.hidden = !muted;
  if (muted) setBadge(badge, "muted", `Muted for ${duration(muted.remaining_s)}${muted.reason && `: ${muted.reason}`}`);
}

// Puts `elements` in order, moving as few as possible so that focus and clicks survive.
export function arrange(parent, elements) {
  elements.forEach((element, place) => {
    if (parent.children[place] !== element) parent.insertBefore(element, parent.children[place] ?? null);
  });
  while (parent.children.length > elements.length) parent.lastElementChild.remove();
}

export function duration(seconds) {
  if (seconds < 90) return `${Math.max(0, Math.round(seconds))} s`;
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)} min`;
  return seconds < 48 * 3600 ? `${+(seconds / 3600).toFixed(1)} h` : `${Math.round(seconds / 86400)} days`;
}

export function moment(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], { dateStyle: today ? undefined : "medium", timeStyle: "medium" });
}

// Runs `step` over and over, each run after the last has ended. Returns a function that runs it now.
export function repeat(step, pauseMs) {
  let wake = () => {};
  (async () => {
    for (;;) {
      const woken = new Promise((resolve) => (wake = resolve));
      await step().catch(reportError);
      await Promise.race([woken, new Promise((resolve) => setTimeout(resolve, pauseMs))]);
    }
  })();
  return () => wake();
}

// Fetches a camera's picture into `frame`, unless it is out of sight.
export async function refreshPicture(frame, name, arena) {
  const box = frame.getBoundingClientRect();
  if (document.hidden || !box.width || box.bottom < 0 || box.top > innerHeight) return;
  const picture = await request(`${cameraUrl(name)}/picture${query({ arena })}`)
    .then((response) => (response.status === 200 ? response.blob() : null))
    .catch(() => null);
  if (!picture || frame.dataset.camera !== name || frame.dataset.arena !== arena) return;
  const image = frame.querySelector("img");
  const old = image.src;
  image.src = URL.createObjectURL(picture);
  image.hidden = false;
  await image.decode().catch(() => {});
  URL.revokeObjectURL(old);
}

// An old picture must not pass for a live one.
export function setVeil(frame, camera, now) {
  const ageS = (new Date(now) - new Date(camera.last_frame)) / 1000;
  let text = "";
  if (camera.state === "unknown") text = "Not live";
  else if (camera.ended) text = "The recording has ended";
  else if (!camera.pictures) text = "An activity table has no picture";
  else if (!camera.last_frame) text = "No picture yet";
  else if (camera.state === "cannot_see" && ageS > 2) text = `Last seen ${duration(ageS)} ago`;
  setText(frame.querySelector(".veil"), text);
}
