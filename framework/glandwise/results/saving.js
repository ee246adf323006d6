// Everything is saved from the page itself, which may have been mailed without its folder.
const make = (tag, parts) => Object.assign(document.createElement(tag), parts);
const button = (textContent, onclick) => make("button", { textContent, onclick });
const download = (name, href) => make("a", { download: name, href }).click();
const urlOf = (type, ...parts) => URL.createObjectURL(new Blob(parts, { type }));
const PNG_SCALE = 300 / 96;

for (const chart of document.querySelectorAll(".chart")) {
  const { stem, pdf } = chart.dataset;
  const svg = () => urlOf("image/svg+xml", new XMLSerializer().serializeToString(chart.firstElementChild));
  async function savePng() {
    const image = make("img", { src: svg() });
    await image.decode();
    const canvas = make("canvas", { width: PNG_SCALE * image.width, height: PNG_SCALE * image.height });
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    download(`${stem}.png`, canvas.toDataURL());
  }
  const tools = make("p", { className: "tools", textContent: "Save as" });
  tools.append(
    button("SVG", () => download(`${stem}.svg`, svg())),
    button("PDF", () => download(`${stem}.pdf`, `data:application/pdf;base64,${pdf}`)),
    button("PNG", savePng),
  );
  chart.after(tools);
}
