// Uploads files for a trial, and shows what came of each.

import { call, sentence, setTone, showLines, showSide } from "./api.js";

const [input, pipeline, progress, tried] = ["files", "pipeline", "progress", "tried"].map((id) =>
  document.getElementById(id),
);

function card(item) {
  const node = document.querySelector("#answer").content.cloneNode(true);
  const part = (selector) => node.querySelector(selector);
  const model = item.model && `model ${item.model.name} ${item.model.version}, ${item.model.evidence}`;
  if (item.picture) part("img").src = `data:image/jpeg;base64,${item.picture}`;
  else part("img").remove();
  setTone(part(".badge"), item.urgency);
  part(".badge span").textContent = sentence(item.urgency);
  showSide(part(".side"), item.side);
  part(".headline").textContent = item.headline;
  showLines(part("ul"), item.details);
  part("small").textContent = [item.source, model].filter(Boolean).join(" · ");
  return node;
}

function say(text, failed = false) {
  Object.assign(progress, { textContent: text, hidden: !text });
  progress.classList.toggle("abnormal", failed);
}

async function run() {
  const files = [...input.files];
  if (!files.length) return;
  tried.replaceChildren();
  const { mostMb } = input.dataset;
  if (files.reduce((sum, { size }) => sum + size, 0) > mostMb * 2 ** 20) {
    return say(`The upload is larger than ${mostMb} MB`, true);
  }
  const body = new FormData();
  for (const file of files) body.append("files", file);
  say(`Analysing ${files.length === 1 ? files[0].name : `${files.length} files`}…`);
  input.disabled = pipeline.disabled = true;
  try {
    const { value } = pipeline;
    const query = value === "one_stem" ? "?one_stem=true" : value && `?pipeline=${value}`;
    tried.replaceChildren(...(await call("POST", `/api/v1/trials${query}`, body)).items.map(card));
    say("");
  } catch (error) {
    say(error.message, true);
  }
  input.disabled = pipeline.disabled = false;
}

input.addEventListener("change", run);
pipeline.addEventListener("change", run);
