// What is alive at the timeline's chosen moment. Its list of lines is the chart's legend too.

import { DATA, GROUP, h, size, sourceLine } from "page/elements.js";
import { formatCount, formatTime, layerWord, plural } from "page/format.js";
import { paint, swatch } from "page/palette.js";
import { table } from "page/table.js";

function momentTitle({ series, chosen }) {
  const number = series.number[chosen];
  const { failures, marks } = series.timeline;
  const failure = failures.find((other) => other.number === number);
  const time = formatTime(series.time[chosen]);
  let when = `At ${time}`;
  if (chosen === series.length - 1) when = `At the end, ${time} in`;
  if (chosen === series.peak) when = `At the peak, ${time} in`;
  if (failure) when = `At the failure, ${time} in`;
  const isAt = ({ is_region, begin, end }) =>
    is_region ? begin.number <= number && !(end?.number <= number) : begin.number === number + 1;
  return [
    h(
      "h3",
      `${when}: `,
      size(series.bytes[chosen]),
      ` ${layerWord(DATA.layer)}`,
      marks
        .filter(isAt)
        .slice(-4)
        .map((mark) => [" ", h("span.tag", mark.name)]),
    ),
    failure &&
      h(
        "p",
        size(failure.bytes),
        ` was refused for ${failure.contents} at `,
        sourceLine(failure.site),
      ),
  ];
}

function legend({ series, chosen, slots }, highlight) {
  const total = series.bytes[chosen];
  const rows = series.timeline.bands.map((site, band) => ({
    site,
    bytes: series.bands[band][chosen],
    key: swatch(paint(slots.get(site))),
    label: sourceLine(site),
  }));
  const others = total - d3.sum(rows, (row) => row.bytes);
  if (others > 0)
    rows.push({ bytes: others, key: swatch(paint()), label: `other ${plural(DATA.by)}` });
  const cached = series.reserved[chosen] - total;
  if (cached > 0) {
    const label = "reserved, and not in use";
    rows.push({ site: null, bytes: cached, key: h("span.swatch.reserved"), label });
  }
  rows.reverse();
  const element = table(
    [
      { title: "Held", kind: "number", cell: (row) => size(row.bytes) },
      { title: GROUP, kind: "rest", cell: (row) => [row.key, row.label] },
    ],
    rows,
  );
  element.querySelectorAll("tbody tr").forEach((tr, index) => {
    tr.addEventListener("pointerenter", () => highlight(rows[index].site));
    tr.addEventListener("pointerleave", () => highlight(null));
  });
  return h("div.legend", element);
}

function liveBlocks({ series, chosen, slots }) {
  const live = series.live(chosen);
  const rest = series.bytes[chosen] - d3.sum(live, (row) => row.bytes);
  const lineOf = ({ kind }) => {
    const [site] = DATA.kinds[kind];
    return [swatch(paint(slots.get(site))), sourceLine(site)];
  };
  const element = table(
    [
      { title: "Held", kind: "number", cell: (row) => size(row.bytes) },
      { title: "Live blocks", kind: "number", cell: (row) => formatCount(row.blocks) },
      { title: "Shape", kind: "shape", cell: (row) => DATA.kinds[row.kind][1] },
      { title: GROUP, kind: "rest", cell: lineOf },
    ],
    live,
  );
  const command = `vramtrace live --at ${(series.time[chosen] / 1e6).toFixed(6)}s`;
  return h(
    "div.live",
    { tabindex: 0, role: "group", "aria-label": "The largest live blocks" },
    element,
    rest > 0 && h("p.hint", size(rest), " in other blocks; ", h("code", command), " lists all."),
  );
}

// `highlight` takes a site, undefined for the other lines, or null for none.
export function describeMoment(timeline, highlight) {
  return [momentTitle(timeline), h("div.pair", legend(timeline, highlight), liveBlocks(timeline))];
}
