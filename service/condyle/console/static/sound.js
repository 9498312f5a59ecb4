// The room screen's sound: rising for a good film, falling for a bad one, level for the rest.

const NOTES_HZ = { normal: [660, 880], abnormal: [520, 415, 330], undecided: [520, 520] };
const NOTE_S = 0.18;

const button = document.querySelector("#sound");
const wanted = () => localStorage.sound === "on";
let audio;

function show() {
  // Browsers keep a page silent until it has been touched.
  const text = !wanted() ? "Sound off" : audio.state === "running" ? "Sound on" : "Tap for sound";
  button.ariaPressed = String(wanted());
  button.querySelector("span").textContent = text;
}

function wake() {
  if (wanted()) {
    audio ??= Object.assign(new AudioContext(), { onstatechange: show });
    audio.resume();
  }
  show();
}

export function chime(tone) {
  if (!wanted() || audio.state !== "running") return;
  (NOTES_HZ[tone] ?? []).forEach((frequency, index) => {
    const at = audio.currentTime + index * NOTE_S;
    const [note, volume] = [new OscillatorNode(audio, { frequency }), new GainNode(audio)];
    volume.gain.setValueAtTime(0.25, at).exponentialRampToValueAtTime(0.001, at + 2 * NOTE_S);
    note.connect(volume).connect(audio.destination);
    note.start(at);
    note.stop(at + 2 * NOTE_S);
  });
}

button.addEventListener("click", () => {
  localStorage.sound = wanted() && audio.state === "running" ? "off" : "on";
});
document.addEventListener("click", wake);
wake();
