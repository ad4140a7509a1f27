// The buttons and the dialog that mute a camera or one of its arenas.

import { byId, cameraUrl, request, setText } from "./common.js";

// `chosen` returns the camera and the arena that are on view.
export function connectMuting(chosen, refresh) {
  async function mute({ camera, arena }, seconds, reason = "") {
    const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify({ seconds, reason, arena }) };
    const response = await request(`${cameraUrl(camera)}/mute`, options).catch(() => null);
    if (!response?.ok) {
      const answer = await response?.json().catch(() => null);
      alert(answer?.error ?? "The monitor did not confirm the change.");
    }
    refresh();
  }
  function ask(place) {
    const form = byId("mute-dialog").querySelector("form");
    form.onsubmit = ({ submitter }) => void (submitter.value === "mute" && mute(place, Number(form.seconds.value), form.reason.value));
    setText(byId("mute-title"), place.arena === null ? "Mute this camera" : `Mute ${place.arena}`);
    byId("mute-dialog").showModal();
  }
  byId("mute").onclick = () => ask({ ...chosen(), arena: null });
  byId("unmute").onclick = () => mute({ ...chosen(), arena: null }, 0);
  byId("mute-arena").onclick = () => ask(chosen());
  byId("unmute-arena").onclick = () => mute(chosen(), 0);
}
