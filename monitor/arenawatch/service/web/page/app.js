// Polls the monitor and shows either all cameras or the camera and arena named in the address.

import { choosePlace, chosenPlace, connectCharts, refreshCamera, refreshLivePicture, showCamera } from "./camera.js";
import { byId, getJson, moment, repeat, setText } from "./common.js";
import { connectIncidents, refreshIncidents } from "./incidents.js";
import { connectMuting } from "./muting.js";
import { refreshCardPictures, showCards, showHeadline } from "./overview.js";
import { connectPlate } from "./plate.js";

// One failed request may be a hiccup of the network.
const SILENT_AFTER_MS = 2500;
let status = { cameras: [] };
let heardAt = null;

const wanted = (key) => new URLSearchParams(location.hash.slice(1)).get(key) || null;

function chosenCamera() {
  return status.cameras.length === 1 ? status.cameras[0] : status.cameras.find((camera) => camera.name === wanted("camera"));
}

function show() {
  const camera = chosenCamera();
  document.body.classList.toggle("silent", Boolean(status.silent));
  setText(byId("updated"), heardAt ? `Updated ${moment(heardAt)}` : "");
  byId("cameras").hidden = Boolean(camera);
  byId("back").hidden = status.cameras.length === 1;
  showHeadline(status, heardAt, camera);
  showCards(status);
  choosePlace(camera?.name ?? null, wanted("arena"));
  if (camera) showCamera(camera, status.time);
}

async function poll() {
  try {
    status = await getJson("api/status");
    heardAt = Date.now();
  } catch {
    if (heardAt && Math.abs(Date.now() - heardAt) < SILENT_AFTER_MS) return;
    const unknown = { state: "unknown", score: null, objects: null, coverage: null, muted: null, muted_arenas: {}, open: [] };
    status = { silent: true, cameras: status.cameras.map((camera) => ({ ...camera, ...unknown })) };
  }
  show();
  // A hidden tab keeps only its title up to date. If these requests fail, the next poll says why.
  if (!document.hidden && !status.silent) {
    await Promise.allSettled([refreshCamera(), refreshIncidents(chosenPlace())]);
  }
}

const pollNow = repeat(poll, 700);
repeat(async () => status.silent || refreshLivePicture(), 100);
repeat(async () => status.silent || refreshCardPictures(), 1500);
connectCharts();
connectPlate();
connectMuting(chosenPlace, pollNow);
connectIncidents(pollNow);
addEventListener("visibilitychange", pollNow);
addEventListener("hashchange", () => {
  const { camera } = chosenPlace();
  show();
  if (camera !== chosenPlace().camera) scrollTo(0, 0);
  else byId("arena").querySelector(".facts").scrollIntoView({ block: "nearest" });
  pollNow();
});
