"use strict";
const collator = new Intl.Collator("en", { numeric: true });

// The number with which a cell starts. ">99%" ranks above "99%", and "<1%" below "1%".
function leadingNumber(text) {
  const nudge = { ">": 0.5, "<": -0.5 }[text[0]] ?? 0;
  return parseFloat(text.replace("−", "-").replace(/[<>,]/g, "")) + nudge;
}

function sortRows(table, heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of table.tHead.rows[0].cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const numeric = heading.classList.contains("n");
  const keyed = Array.from(table.tBodies[0].rows, (row) => {
    const text = row.cells[heading.cellIndex].textContent;
    const key = numeric ? leadingNumber(text) : text;
    return { row, key, blank: numeric ? Number.isNaN(key) : !text };
  });
  const compare = numeric ? (a, b) => a - b : collator.compare;
  keyed.sort((a, b) => (a.blank || b.blank ? a.blank - b.blank : sign * compare(a.key, b.key)));
  for (const { row } of keyed) table.tBodies[0].append(row);
}

// A row stays if each word that was typed starts a word in it, so "in" finds IN-01 and not Marin.
function filterRows(table, typed, count) {
  const spaced = (text) => " " + text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, " ").trim();
  const words = typed.split(/\s+/).map(spaced);
  const rows = Array.from(table.tBodies[0].rows);
  for (const row of rows) {
    const labels = Array.from(row.querySelectorAll("td:not(.n)"), (cell) => cell.textContent);
    const text = spaced(labels.join(" "));
    row.hidden = !words.every((word) => text.includes(word));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  count.textContent = `${shown < rows.length ? `${shown} of ` : ""}${rows.length} rows`;
}

for (const block of document.querySelectorAll(".table")) {
  const table = block.querySelector("table");
  for (const heading of table.tHead.rows[0].cells) {
    heading.addEventListener("click", () => sortRows(table, heading));
  }
  const input = block.querySelector("input");
  if (input) {
    const filter = () => filterRows(table, input.value, block.querySelector("output"));
    input.addEventListener("input", filter);
    filter();
  }
}
