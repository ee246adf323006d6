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

for (const header of document.querySelectorAll("th")) header.onclick = () => sortBy(header);
addEventListener("keydown", (event) => event.key === "Escape" && document.activeElement.blur());
addEventListener("mousedown", (event) => {
  if (event.target !== document.activeElement || event.target.tagName !== "IMG") return;
  event.preventDefault();
  event.target.blur();
});
