// The source lines, or the groups of another key, with their bytes beside them.

import { DATA, GROUP, h, heading, meter, section, size, sourceLine } from "page/elements.js";
import { formatCount, plural } from "page/format.js";
import { paint, swatch } from "page/palette.js";
import { sortableTable } from "page/table.js";

export function linesSection(subject, slots) {
  const { count, shown } = subject.charts.lines;
  const bytesColumn = (title, name) => ({
    title,
    kind: "number",
    key: (line) => line[name],
    cell: (line) => h(line[name] === 0 ? "span.nil" : "span", size(line[name])),
  });
  const atPeak = bytesColumn("At the peak", "at_peak");
  const columns = [
    atPeak,
    { title: "", kind: "share", cell: (line) => meter(line.at_peak / subject.peak) },
    bytesColumn("Its highest", "highest"),
    bytesColumn("At the end", "at_end"),
    bytesColumn("Allocated", "allocated"),
    { ...bytesColumn("Allocations", "blocks"), cell: (line) => formatCount(line.blocks) },
    {
      title: GROUP,
      kind: "rest",
      key: (line) => DATA.sites[line.site].place,
      cell: (line) => [swatch(paint(slots.get(line.site))), sourceLine(line.site)],
    },
    shown.some((line) => line.largest) && {
      title: "Largest tensor",
      kind: "shape",
      cell: (line) => line.largest,
    },
  ];
  const textOf = ({ site, largest }) =>
    `${DATA.sites[site].place} ${DATA.sites[site].source} ${largest}`;
  const { element, search } = sortableTable(columns, shown, {
    textOf,
    sorted: atPeak,
    noun: DATA.by,
  });
  return section(
    "lines",
    plural(GROUP),
    heading(DATA.by === "line" ? "Source lines" : plural(GROUP), search),
    element,
    count > shown.length &&
      h(
        "p.hint",
        `${formatCount(count - shown.length, `lighter ${DATA.by}`)} left out`,
        DATA.by === "line" ? ["; ", h("code", "vramtrace lines"), " has all."] : ".",
      ),
  );
}
