// A case's pictures: the key images, and a slice scroller with a window.

const viewer = document.querySelector(".viewer");
const canvas = viewer.querySelector("canvas");

for (const tab of viewer.querySelectorAll("[data-view]")) {
  tab.addEventListener("click", () => {
    for (const other of viewer.querySelectorAll("[data-view]")) {
      other.ariaPressed = String(other === tab);
      document.getElementById(other.dataset.view).hidden = other !== tab;
    }
    if (tab.dataset.view === "slices") canvas.focus({ preventScroll: true });
  });
}

if (canvas) scroller(viewer.querySelector(".sliders"));

function scroller(form) {
  const { slice, level, width, place } = form.elements;
  const context = canvas.getContext("2d", { willReadFrequently: true });
  const loaded = new Map();

  function load(number) {
    if (!loaded.has(number)) {
      const image = Object.assign(new Image(), { src: `${viewer.dataset.pictures}/${number}` });
      loaded.set(number, image.decode().then(() => image, () => void loaded.delete(number)));
    }
    return loaded.get(number);
  }

  async function draw() {
    const number = slice.valueAsNumber;
    const image = await load(number);
    if (number !== slice.valueAsNumber) return;
    place.value = image ? `${number} / ${slice.max}` : "Not loaded";
    if (!image) return context.reset();
    [canvas.width, canvas.height] = [image.width, image.height];
    context.drawImage(image, 0, 0);
    const pixels = context.getImageData(0, 0, image.width, image.height);
    const [data, gain, centre] = [pixels.data, 256 / width.value, level.valueAsNumber];
    for (let i = 0; i < data.length; i += 4) {
      data[i] = data[i + 1] = data[i + 2] = (data[i] - centre) * gain + 128;
    }
    context.putImageData(pixels, 0, 0);
    for (const step of [1, -1, 2, -2]) if (number + step >= 1 && number + step <= slice.max) load(number + step);
  }

  function move(event, step) {
    event.preventDefault();
    slice.valueAsNumber += step;
    draw();
  }

  form.addEventListener("input", draw);
  form.addEventListener("reset", () => setTimeout(draw));
  canvas.addEventListener("wheel", (event) => move(event, Math.sign(event.deltaY)));
  canvas.addEventListener("keydown", (event) => {
    const step = { ArrowUp: -1, ArrowLeft: -1, ArrowDown: 1, ArrowRight: 1 }[event.key];
    if (step) move(event, step);
  });
  canvas.addEventListener("pointerdown", (start) => {
    const [startWidth, startLevel] = [width.valueAsNumber, level.valueAsNumber];
    canvas.setPointerCapture(start.pointerId);
    canvas.onlostpointercapture = () => (canvas.onpointermove = null);
    canvas.onpointermove = ({ clientX, clientY }) => {
      width.value = startWidth + clientX - start.clientX;
      level.value = startLevel + (clientY - start.clientY) / 2;
      draw();
    };
  });
  draw();
}
