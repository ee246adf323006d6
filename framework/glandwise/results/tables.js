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

function asText(table, separator) {
  // A spreadsheet would run a cell that starts like a formula.
  const safe = (text) => (/^[=+@-]/.test(text) && isNaN(parseFloat(text)) ? `'${text}` : text);
  const quoted = (cell) => `"${safe(cell.textContent).replaceAll('"', '""')}"`;
  const rows = [...table.rows].filter((row) => !row.hidden);
  return rows.map((row) => [...row.cells].map(quoted).join(separator)).join("\n");
}

function addTools(table) {
  const tools = make("p", { className: "tools" });
  const copy = () => navigator.clipboard.writeText(asText(table, "\t"));
  const save = () =>
    download(`${table.parentElement.dataset.stem}.csv`, urlOf("text/csv", "\ufeff", asText(table, ",")));
  if (table.rows.length > 20) {
    const search = make("input", { type: "search", placeholder: "Search", ariaLabel: "Search the table" });
    search.oninput = () => {
      const words = search.value.toLowerCase().split(" ");
      for (const row of table.tBodies[0].rows) {
        row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
      }
    };
    tools.append(search);
  }
  tools.append(button("Copy", copy), button("Save as CSV", save));
  table.parentElement.before(tools);
}

document.querySelectorAll("table").forEach(addTools);
