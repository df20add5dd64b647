// Tables. A column has a `title` and a `cell`, and may have a `kind` for its style and a `key` to
// sort by.

import { button, fill, h } from "page/elements.js";
import { formatCount, plural } from "page/format.js";

const FIRST_ROWS = 15;

function cellOf(tag, column) {
  return column.kind ? `${tag}.${column.kind}` : tag;
}

function rowOf(columns, row) {
  return h(
    "tr",
    columns.map((column) => h(cellOf("td", column), column.cell(row))),
  );
}

export function table(allColumns, rows) {
  const columns = allColumns.filter(Boolean);
  const titles = columns.map((column) => h(cellOf("th", column), column.title));
  return h(
    "table",
    columns.some((column) => column.title) && h("thead", h("tr", titles)),
    h(
      "tbody",
      rows.map((row) => rowOf(columns, row)),
    ),
  );
}

// Returns the table, and the box that searches what `textOf` gives for each row. `sorted` is the
// column in whose order the rows come, if any.
export function sortableTable(allColumns, rows, { textOf, sorted, noun }) {
  const columns = allColumns.filter(Boolean);
  const body = h("tbody");
  const more = h("p.hint", { "aria-live": "polite" });
  const search = h("input", {
    type: "search",
    placeholder: "Search",
    "aria-label": `Search the ${plural(noun)}`,
    oninput: draw,
  });
  let order = rows;
  let limit = FIRST_ROWS;

  const titles = columns.map((column, index) =>
    h(
      cellOf("th", column),
      { "aria-sort": column === sorted ? "descending" : null },
      column.key ? button(column.title, () => sortBy(column, titles[index])) : column.title,
    ),
  );

  function sortBy(column, title) {
    const was = title.getAttribute("aria-sort");
    const ascending = was ? was === "descending" : column.kind !== "number";
    for (const other of titles) other.removeAttribute("aria-sort");
    title.setAttribute("aria-sort", ascending ? "ascending" : "descending");
    const byText = new Intl.Collator("en", { numeric: true }).compare;
    const compare = column.kind === "number" ? (a, b) => a - b : byText;
    order = [...rows].sort((a, b) => (ascending ? 1 : -1) * compare(column.key(a), column.key(b)));
    draw();
  }

  function draw() {
    const wanted = search.value.trim().toLowerCase();
    const found = order.filter((row) => textOf(row).toLowerCase().includes(wanted));
    fill(
      body,
      found.slice(0, limit).map((row) => rowOf(columns, row)),
    );
    const showAll = () => {
      limit = Infinity;
      draw();
    };
    fill(
      more,
      found.length === 0 && `No ${noun} matches.`,
      found.length > limit && button(`Show all ${formatCount(found.length, noun)}`, showAll),
    );
  }

  draw();
  const element = h("div.wide", h("table", h("thead", h("tr", titles)), body), more);
  return { element, search };
}
