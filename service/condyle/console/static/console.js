// What every page does: forms that call the API, filters, and local times.
//
// <form data-send="POST /path"> sends its fields as JSON. Then it shows the answer's `data-show`
// field in its <output>, or goes to `data-then`, or reloads.

import { call, sentence, toast } from "./api.js";

async function send(form, button) {
  const { send, confirm: question, show, then } = { ...form.dataset, ...button?.dataset };
  if (form.ariaBusy || (question && !confirm(question))) return;
  const output = form.querySelector("output");
  const fields = Object.fromEntries(new FormData(form, button));
  const say = (text, failed) => {
    output.value = text;
    output.classList.toggle("failed", failed);
  };
  form.ariaBusy = "true";
  try {
    const answer = await call(...send.split(" "), fields);
    if (show === "detail") say(sentence(answer.detail), !answer.reached);
    else if (show) say(answer[show], false);
    else return then ? location.assign(then) : location.reload();
  } catch (error) {
    if (output) say(error.message, true);
    else toast(error.message);
  }
  form.ariaBusy = null;
}

document.addEventListener("submit", (event) => {
  if (!event.target.dataset.send) return;
  event.preventDefault();
  send(event.target, event.submitter);
});

for (const form of document.querySelectorAll("form[data-filter]")) {
  form.addEventListener("change", ({ target }) => target.matches("select") && form.requestSubmit());
}

for (const time of document.querySelectorAll("time[datetime]")) {
  const at = new Date(time.dateTime);
  time.textContent = at.toLocaleString("en-GB", {
    year: at.getFullYear() === new Date().getFullYear() ? undefined : "numeric",
    month: "short",
    day: "numeric",
    hour: "2-digit",
    minute: "2-digit",
    second: time.closest("[data-seconds]") ? "2-digit" : undefined,
  });
}

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key !== "/" || !search || event.target.matches("input")) return;
  event.preventDefault();
  search.select();
});

// A page that comes back from the browser's memory may be out of date, or its user signed out.
addEventListener("pageshow", (event) => event.persisted && location.reload());

// A pairing link carries its token after the #.
const pairing = document.querySelector("#pairing");
function pair() {
  if (!pairing || !location.hash.startsWith("#condyle_")) return;
  pairing.elements.token.value = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
  pairing.closest("details").open = true;
  pairing.requestSubmit();
}
addEventListener("hashchange", pair);
pair();
