const asText = (markup) => new DOMParser().parseFromString(markup, "text/html").body.textContent;

function drawChart(chart) {
  const { data, layout } = JSON.parse(chart.dataset.figure);
  const namedDots = data.length && data.every((trace) => trace.mode === "markers" && trace.text);
  Plotly.newPlot(chart, data, namedDots ? { ...layout, dragmode: "select" } : layout, {
    displaylogo: false,
    responsive: true,
    // Listed one by one, to leave out the button that uploads a chart.
    modeBarButtons: [["toImage", ...(namedDots ? ["select2d"] : []), "zoom2d", "pan2d", "resetScale2d"]],
    toImageButtonOptions: { format: "svg" },
  });
  if (!namedDots) return;
  const list = Object.assign(document.createElement("p"), { className: "picked quiet" });
  const show = (event) => {
    const names = (event?.points ?? []).map((point) => asText(point.text));
    list.textContent = names.length ? `${names.length} picked: ${names.join(", ")}` : "Drag a box to list its dots.";
  };
  chart.after(list);
  chart.on("plotly_selected", show);
  chart.on("plotly_deselect", show);
  show();
}

function sortBy(header) {
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  const body = header.closest("table").tBodies[0];
  const cell = (row) => row.cells[header.cellIndex].textContent;
  const number = (row) => parseFloat(cell(row).replaceAll(",", ""));
  const numeric = [...body.rows].some((row) => !isNaN(number(row)));
  const absent = (row) => (numeric ? isNaN(number(row)) : cell(row) === "–");
  const order = (a, b) => number(a) - number(b) || cell(a).localeCompare(cell(b), "en", { numeric: true });
  body.append(...[...body.rows].sort((a, b) => absent(a) - absent(b) || sign * order(a, b)));
  for (const other of header.parentElement.cells) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
}

document.querySelectorAll("[data-figure]").forEach(drawChart);
for (const header of document.querySelectorAll("th")) header.onclick = () => sortBy(header);
addEventListener("keydown", (event) => event.key === "Escape" && document.activeElement.blur());
addEventListener("mousedown", (event) => {
  if (event.target !== document.activeElement || event.target.tagName !== "IMG") return;
  event.preventDefault();
  event.target.blur();
});
