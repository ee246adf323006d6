const viewer = document.querySelector("dialog");
const stage = viewer.querySelector(".stage");
const MOST_ZOOM = 16;
let widthUm = 0;
let zoom = 1;

// A switch for each layer that is drawn within an element. It acts on the whole page.
function makeSwitches(within) {
  const names = new Map([...within.querySelectorAll("path")].map((p) => [p.classList[0], p.dataset.layer]));
  const switches = make("p", { className: "switches" });
  for (const [layer, name] of names) {
    const box = make("input", { type: "checkbox", name: layer });
    box.checked = !document.body.classList.contains(`without-${layer}`);
    box.onchange = () => {
      document.body.classList.toggle(`without-${layer}`, !box.checked);
      for (const twin of document.getElementsByName(layer)) twin.checked = box.checked;
    };
    const label = make("label");
    label.append(box, make("span", { className: `key ${layer}` }), name);
    switches.append(label);
  }
  return switches;
}

function zoomBy(factor) {
  const svg = stage.firstElementChild;
  const { width, height } = svg.viewBox.baseVal;
  const centreX = (stage.scrollLeft + stage.clientWidth / 2) / stage.scrollWidth;
  const centreY = (stage.scrollTop + stage.clientHeight / 2) / stage.scrollHeight;
  zoom = Math.min(Math.max(zoom * factor, 1), MOST_ZOOM);
  const pixels = Math.floor(zoom * Math.min(stage.offsetWidth, ((stage.offsetHeight - 1) * width) / height));
  svg.style.width = `${pixels}px`;
  stage.scrollTo(centreX * stage.scrollWidth - stage.clientWidth / 2, centreY * stage.scrollHeight - stage.clientHeight / 2);
  const bar = viewer.querySelector(".bar");
  bar.hidden = !widthUm;
  const length = 10 ** Math.floor(Math.log10((250 * widthUm) / pixels));
  bar.style.width = `${(length * pixels) / widthUm}px`;
  bar.textContent = length < 1000 ? `${length} µm` : `${length / 1000} mm`;
}

function enlarge(picture) {
  stage.replaceChildren(picture.firstElementChild.cloneNode(true));
  viewer.querySelector(".switches")?.remove();
  stage.before(makeSwitches(picture));
  viewer.querySelector(".name").textContent = picture.nextElementSibling.textContent;
  [widthUm, zoom] = [Number(picture.dataset.um), 1];
  viewer.showModal();
  zoomBy(1);
}

for (const pictures of document.querySelectorAll(".pictures")) pictures.prepend(makeSwitches(pictures));
for (const picture of document.querySelectorAll(".picture")) picture.onclick = () => enlarge(picture);
for (const step of viewer.querySelectorAll("[data-zoom]")) step.onclick = () => zoomBy(step.dataset.zoom);
viewer.querySelector(".close").onclick = () => viewer.close();
stage.ondblclick = () => zoomBy(2);
stage.onpointermove = (event) => {
  if (event.buttons && event.pointerType === "mouse") stage.scrollBy(-event.movementX, -event.movementY);
};
