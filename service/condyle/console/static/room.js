// The room screen. It shows a verdict as current only while it is the newest, is fresh, and the
// connection is known to be alive. Everything on it is drawn from `state`, by `draw`.

import { call, sentence, setTone, showLines, showSide, toast } from "./api.js";
import { chime } from "./sound.js";

const RECENT = 6;
const SILENCE_MS = 12_000; // Two missed pulses.
const LOOK_BACK_MS = 30_000;

const $ = (selector) => document.querySelector(selector);
const { room, currentS } = $("#stage").dataset;
const inRoom = room ? { room } : {};

const state = {
  link: "connecting",
  heardAt: Date.now(),
  clockAheadMs: 0, // Ages go by the server's clock: a screen's may be wrong.
  exposures: [], // Newest first.
  analysing: [],
  doubted: null,
  chosen: null,
};

const now = () => Date.now() + state.clockAheadMs;
const clock = (at) => new Date(at).toLocaleTimeString("en-GB", { timeStyle: "short" });
const day = (iso) => new Date(iso).toLocaleDateString("en-GB", { dateStyle: "medium", timeZone: "UTC" });

function verdictOf(exposure) {
  if (exposure.study_state !== "open") {
    const word = exposure.study_state === "held" ? "On hold" : "Withdrawn";
    return { tone: "skipped", word, rest: "Do not use this result", advice: ["Check the patient’s identity."] };
  }
  if (exposure.pipeline !== "knee" || !exposure.label) {
    const undecided = exposure.pipeline === "knee" || exposure.status === "failed";
    return {
      tone: undecided ? "undecided" : "skipped",
      word: "No verdict",
      rest: "Judge this image by eye",
      advice: [(undecided || !exposure.pipeline) ? exposure.reason : "This is not a lateral knee."],
    };
  }
  const [word, rest] = exposure.headline.replace(/^TEST /, "").split(": ");
  return { tone: exposure.urgency, word, rest: sentence(rest), advice: exposure.details, judged: true };
}

function current() {
  const [newest] = state.exposures;
  const fresh = newest && now() - Date.parse(newest.created_at) < currentS * 1000;
  return fresh && !state.analysing.includes(newest.room) ? newest : null;
}

function interlude() {
  if (state.link === "lost") {
    return ["abnormal", "Connection lost", "New exposures will not appear here. Judge them by eye. Reconnecting…"];
  }
  if (state.link === "connecting") return ["waiting", "Connecting", ""];
  if (state.analysing.length) {
    return ["waiting", "Analysing a new image", `From ${state.analysing.join(", ")}. If no verdict comes, judge it by eye.`];
  }
  return ["logo", "Ready for the next exposure", "Its verdict will appear here by itself."];
}

// Only what has changed is drawn again, so that focus stays and screen readers are not flooded.
const drawn = new Map();
function redraw(part, ...values) {
  const key = JSON.stringify(values);
  if (drawn.get(part) !== key) part(...values);
  drawn.set(part, key);
}

function draw() {
  const live = state.link === "live";
  const chosen = state.chosen?.until > Date.now() && state.exposures.find(({ id }) => id === state.chosen.id);
  const shown = live ? chosen || current() : null;
  $("#clock").textContent = clock(now());
  $("#exposure").hidden = !shown;
  $("#interlude").hidden = Boolean(shown);
  redraw(drawLink, state.link);
  redraw(drawRecent, state.exposures, shown?.id);
  if (!shown) return redraw(drawInterlude, ...interlude());
  redraw(drawPicture, shown.id, Boolean(shown.pipeline) && shown.study_state === "open");
  redraw(drawExposure, shown, shown === current());
}

function drawLink(link) {
  setTone($("#link"), { live: "normal", lost: "abnormal", connecting: "waiting" }[link]);
  $("#link span").textContent = sentence(link === "lost" ? "offline" : link);
}

function drawInterlude(tone, title, text) {
  setTone($("#interlude"), tone);
  $("#interlude h2").textContent = title;
  $("#interlude p").textContent = text;
}

// Always a new element: an <img> whose source changes shows the last patient until it has loaded.
function drawPicture(id, wanted) {
  const picture = Object.assign(new Image(), { alt: "The exposure, with its outlines" });
  picture.onerror = () => picture.remove();
  if (wanted) picture.src = `/api/v1/results/${id}/pictures/0`;
  $("#exposure figure").replaceChildren(...(wanted ? [picture] : []));
}

function drawExposure(exposure, isCurrent) {
  const { tone, word, rest, advice, judged } = verdictOf(exposure);
  const taken = clock(exposure.created_at);
  const born = exposure.patient_birth_date && `born ${day(exposure.patient_birth_date)}`;
  $("#exposure").classList.toggle("past", !isCurrent);
  $("#earlier").hidden = isCurrent;
  $("#earlier").textContent = `An earlier exposure, from ${taken}`;
  $("#patient").textContent = exposure.patient_display_name || "No name";
  $("#identity").textContent = [exposure.patient_id, born].filter(Boolean).join(" · ");
  showSide($("#side"), exposure.side);
  setTone($("#verdict"), tone);
  $("#verdict strong").textContent = word;
  $("#verdict span").textContent = (exposure.test ? "TEST · " : "") + rest;
  showLines($("#advice"), advice);
  for (const line of $("#advice").children) line.classList.toggle("act", !judged || line.textContent.includes(": "));
  $("#taken").textContent = `${exposure.room} · ${taken}${exposure.repeat_of_id ? " · a repeat" : ""}`;
  const decision = $("#decision");
  const { reply, because } = exposure.feedback ?? {};
  decision.dataset.result = exposure.id;
  decision.hidden = !(decision.dataset.allowed && exposure.pipeline === "knee" && exposure.study_state === "open");
  for (const button of decision.querySelectorAll("button")) {
    button.ariaPressed = String(button.dataset.reply === reply && button.dataset.because == because);
  }
}

function drawRecent(exposures, shownId) {
  const focused = document.activeElement.dataset.exposure;
  const tiles = exposures.map((exposure) => {
    const tile = $("#tile").content.cloneNode(true);
    const button = tile.querySelector("button");
    const { tone, word } = verdictOf(exposure);
    const facts = [exposure.patient_display_name, exposure.side?.[0].toUpperCase(), exposure.feedback?.reply];
    setTone(button, tone);
    button.dataset.exposure = exposure.id;
    button.ariaPressed = String(exposure.id === shownId);
    button.querySelector("strong").textContent = word;
    button.querySelector("time").textContent = clock(exposure.created_at);
    button.querySelector("span").textContent = facts.filter(Boolean).join(" · ");
    return tile;
  });
  $("#recent").replaceChildren(...tiles);
  if (focused) $(`[data-exposure="${focused}"]`)?.focus();
}

function take(exposures) {
  const revised = new Set(exposures.map((exposure) => exposure.predecessor_id));
  const byId = new Map(exposures.map((exposure) => [exposure.id, exposure]));
  const standing = [...byId.values()].filter(({ id, superseded }) => !superseded && !revised.has(id));
  state.exposures = standing.sort((a, b) => b.id - a.id).slice(0, RECENT);
}

/** The stream is open by now, so whatever this list is too early for comes as an event. */
async function catchUp(source) {
  const query = { ...inRoom, kind: "radiograph", origin: "live", hours: 12, limit: RECENT };
  const known = new Set(state.exposures.map(({ id }) => id));
  try {
    const { items } = await call("GET", `/api/v1/results?${new URLSearchParams(query)}`);
    take([...state.exposures.filter(({ id }) => !known.has(id)), ...items]);
    if (source === stream) state.link = "live";
    draw();
  } catch {
    lose(source);
  }
}

let stream;

function connect() {
  const source = (stream = new EventSource(`/api/v1/events?${new URLSearchParams({ ...inRoom, screen: true })}`));
  Object.assign(state, { heardAt: Date.now(), doubted: null });
  source.onerror = () => lose(source);
  source.addEventListener("pulse", ({ data }) => {
    const pulse = JSON.parse(data);
    if (state.doubted !== pulse.doubted.join()) catchUp(source);
    state.doubted = pulse.doubted.join();
    state.analysing = pulse.analysing;
    state.heardAt = Date.now();
    state.clockAheadMs = Date.parse(pulse.now) - Date.now();
    draw();
  });
  source.addEventListener("result", ({ data }) => {
    const exposure = JSON.parse(data);
    if (exposure.kind !== "radiograph") return;
    take([exposure, ...state.exposures]);
    state.chosen = null;
    draw();
    chime(verdictOf(exposure).tone);
  });
}

function lose(source) {
  if (!source || source !== stream) return;
  source.close();
  stream = null;
  state.link = "lost";
  draw();
  // An EventSource does not tell why it failed. If the sign-in has ended, a reload asks for one.
  call("GET", "/api/v1/rooms").catch(({ status }) => status === 401 && location.reload());
  setTimeout(connect, 2000);
}

$("#recent").addEventListener("click", ({ target }) => {
  const id = Number(target.closest("button")?.dataset.exposure);
  state.chosen = id && id !== state.chosen?.id ? { id, until: Date.now() + LOOK_BACK_MS } : null;
  draw();
});

$("#decision").addEventListener("click", async ({ target, currentTarget }) => {
  const button = target.closest("button");
  if (!button) return;
  const id = Number(currentTarget.dataset.result);
  try {
    const feedback = await call("POST", `/api/v1/results/${id}/decision`, { ...button.dataset });
    for (const exposure of state.exposures) if (exposure.id === id) exposure.feedback = feedback;
    draw();
  } catch (error) {
    toast(`Not recorded. ${error.message}`);
  }
});

setInterval(() => {
  if (Date.now() - state.heardAt > SILENCE_MS) lose(stream);
  draw();
}, 500);
connect();
