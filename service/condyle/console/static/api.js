// Calls to the API, and the few things that every page does with their answers.

const csrf = document.querySelector("meta[name=csrf]").content;

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** The answer, or an Error whose message is for the user and whose `status` is HTTP's. */
export async function call(method, path, body) {
  const headers = { "X-CSRF-Token": csrf };
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(path, { method, headers, body }).catch(() => {
    throw new Error("Condyle does not answer");
  });
  const answer = await response.json().catch(() => null);
  if (response.ok) return answer;
  const { status } = response;
  const lapsed = status === 401 && path.startsWith("/api/");
  const cause = lapsed ? "you are signed out: reload the page" : answer?.detail;
  throw Object.assign(new Error(sentence(cause ?? `the request failed (${status})`)), { status });
}

export function toast(message) {
  const line = Object.assign(document.querySelector("#toast"), { textContent: message, hidden: false });
  setTimeout(() => (line.hidden ||= line.textContent === message), 8000);
}

/** Gives an element its colour and its icon together: neither goes without the other. */
export function setTone(element, tone) {
  element.classList.remove(element.dataset.tone ?? "waiting");
  element.classList.add((element.dataset.tone = tone));
  element.querySelector("use").setAttribute("href", `#icon-${tone}`);
}

export function showSide(element, side) {
  element.textContent = side ? sentence(side) : "Side not stated";
  element.classList.toggle("unknown", !side);
}

export function showLines(list, lines) {
  const item = (line) => Object.assign(document.createElement("li"), { textContent: sentence(line) });
  list.replaceChildren(...lines.map(item));
}
