// Ranks and devices side by side.

import { button, DATA, h, heading, meter, section, size } from "page/elements.js";
import { formatCount, processName } from "page/format.js";
import { slotsOf } from "page/palette.js";
import { drawBands } from "page/plot.js";
import { Series } from "page/series.js";
import { sortableTable } from "page/table.js";

const SMALL = { width: 260, height: 84 };

export function subjectName(subject) {
  const isAlone = DATA.subjects.every(
    ({ pid, rank }) => pid === subject.pid && rank === subject.rank,
  );
  return isAlone ? subject.device : `${processName(subject)}, ${subject.device}`;
}

export function subjectsInOrder() {
  const byName = new Intl.Collator("en", { numeric: true }).compare;
  return [...DATA.subjects].sort(
    (a, b) => b.is_gpu - a.is_gpu || a.rank - b.rank || a.pid - b.pid || byName(a.device, b.device),
  );
}

function troubleOf({ oom, leaks }) {
  if (oom && !oom.recovered) return h("span.tag.bad", "out of memory");
  if (leaks.some((leak) => leak.is_alarm)) return h("span.tag.warning", "growing");
  return leaks.some((leak) => leak.per_step === null) ? h("span.tag.warning", "never freed") : null;
}

// A tile's y-axis maximum. GPUs share one, and all other devices share another.
function topAmong(subject) {
  const alike = DATA.subjects.filter((other) => other.is_gpu === subject.is_gpu);
  return d3.max(alike, (other) => Math.max(other.peak, other.reserved)) || 1;
}

function smallChart(subject) {
  const { timeline } = subject.charts;
  const series = new Series(timeline);
  const axis = series.naturalAxis();
  const svg = d3.create("svg").attr("viewBox", [0, 0, SMALL.width, SMALL.height]);
  svg.attr("preserveAspectRatio", "none").attr("aria-hidden", true);
  const y = d3
    .scaleLinear()
    .domain([0, topAmong(subject)])
    .range([SMALL.height, 2]);
  const pixels = series.pixels(axis, series.extent(axis), SMALL.width);
  drawBands(svg, pixels, y, timeline.bands, slotsOf(timeline.bands, DATA.sites));
  return svg.node();
}

function subjectTable(subjects, onChoose) {
  const bytesColumn = (title, name) => ({
    title,
    kind: "number",
    key: (subject) => subject[name],
    cell: (subject) => size(subject[name]),
  });
  const highest = d3.max(subjects, (subject) => subject.peak);
  const columns = [
    {
      title: "Who",
      key: subjectName,
      cell: (subject) => button(subjectName(subject), () => onChoose(subject), { class: "link" }),
    },
    bytesColumn("Peak", "peak"),
    { title: "", kind: "share", cell: (subject) => meter(subject.peak / highest) },
    bytesColumn("Most reserved", "reserved"),
    bytesColumn("At the end", "at_end"),
    {
      ...bytesColumn("Allocations", "allocations"),
      cell: (subject) => formatCount(subject.allocations),
    },
    { title: "Host", key: ({ host }) => host, cell: ({ host }) => host },
    { title: "", kind: "rest", cell: troubleOf },
  ];
  const textOf = (subject) => `${subjectName(subject)} ${subject.host}`;
  return sortableTable(columns, subjects, { textOf, noun: "device" });
}

export function subjectsSection(current, onChoose) {
  if (DATA.subjects.length < 2) return null;
  const subjects = subjectsInOrder();
  const tiles = subjects
    .filter((subject) => subject.charts)
    .map((subject) =>
      button(
        [
          h(
            "span.apart",
            h("b", subjectName(subject), " ", troubleOf(subject)),
            size(subject.peak),
          ),
          smallChart(subject),
        ],
        () => onChoose(subject),
        { class: "tile", "aria-pressed": subject === current },
      ),
    );
  const { element, search } = subjectTable(subjects, onChoose);
  return section(
    "devices",
    "Devices",
    heading("Ranks and devices", subjects.length > 8 && search),
    h("div.tiles", tiles),
    h("p.hint", "GPUs share one scale, and the others another. Choose one to see it in full."),
    element,
  );
}
