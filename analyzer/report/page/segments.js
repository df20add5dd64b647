// The allocator's segments to one scale, with their blocks and the gaps between them.

import {
  choice,
  DATA,
  fill,
  h,
  heading,
  oneTabStop,
  onWidth,
  section,
  size,
  sourceLine,
  withTip,
} from "page/elements.js";
import { MOMENT_NAMES } from "page/flame.js";
import { formatBytes, formatCount, plural } from "page/format.js";
import { paint, swatch } from "page/palette.js";

const FREE = "url(#fill-free)";
const ROWS = 9; // About as many as the segments should fill.

function describeSpot(segment, offset) {
  const parts = [
    h(
      "div",
      "Segment of ",
      size(segment.bytes),
      ` at ${segment.address}, `,
      size(segment.free),
      " free",
    ),
  ];
  if (Number.isNaN(offset)) return parts;
  const before = segment.runs.findLast(([start]) => start <= offset) ?? [0, 0];
  const [start, bytes, blocks, kind] = before;
  if (offset >= start + bytes) {
    const end = segment.runs.find(([next]) => next > offset)?.[0] ?? segment.bytes;
    return [h("div", h("b", size(end - start - bytes)), " free"), parts];
  }
  const [site, contents] = DATA.kinds[kind];
  const what =
    blocks > 1 ? ` in ${formatCount(blocks, "block")}, the largest ${contents}` : ` ${contents}`;
  return [h("div", h("b", size(bytes)), what), h("div", sourceLine(site)), parts];
}

function drawSegment(segment, scale, slots) {
  const width = Math.max(segment.bytes * scale, 4);
  const x = (bytes) => (width * bytes) / segment.bytes;
  const svg = d3.create("svg").attr("class", "segment").attr("width", width).attr("role", "img");
  svg.attr("aria-label", `${formatBytes(segment.bytes)}, with ${formatBytes(segment.free)} free`);
  const addBox = (start, bytes, style) => {
    const box = svg.append("rect").attr("x", x(start)).attr("height", "100%").style("fill", style);
    box.attr("width", x(bytes) > 4 && start + bytes < segment.bytes ? x(bytes) - 0.5 : x(bytes));
  };
  addBox(0, segment.bytes, FREE);
  for (const [start, bytes, , kind] of segment.runs) {
    addBox(start, bytes, paint(slots.get(DATA.kinds[kind][0])));
  }
  const element = svg.node();
  return withTip(element, (event) => {
    const inside = event.clientX - element.getBoundingClientRect().left;
    return describeSpot(
      segment,
      Math.min(Math.max(inside / width, 0) * segment.bytes, segment.bytes - 1),
    );
  });
}

function summarize({ count, bytes, free, largest_gap, mapped, shown }) {
  return [
    count > 0 &&
      h(
        "p",
        `${formatCount(count, "segment")} of `,
        h("b", size(bytes)),
        " in all. ",
        h("b", size(free)),
        " of that is free",
        free > 0 && [", and the largest gap is ", h("b", size(largest_gap))],
        ".",
        shown.length < count &&
          ` The ${formatCount(shown.length)} with the most free bytes are drawn.`,
      ),
    mapped > 0 &&
      h(
        "p",
        size(mapped),
        " is mapped page by page, as expandable segments are, and has no fixed gaps to draw.",
      ),
  ];
}

export function segmentsSection(subject, slots) {
  const { segments } = subject.charts;
  const moments = Object.keys(segments).filter(
    (name) => segments[name].count + segments[name].mapped > 0,
  );
  if (moments.length === 0) return null;
  const body = h("div");
  let moment = moments[0];

  function draw() {
    const { shown } = segments[moment];
    const sizes = shown.map((segment) => segment.bytes);
    const scale = (body.clientWidth - 4) / Math.max(d3.max(sizes), d3.sum(sizes) / ROWS);
    const drawn = shown.map((segment) => drawSegment(segment, scale, slots));
    oneTabStop(drawn, (key, index) => index + { ArrowLeft: -1, ArrowRight: 1 }[key]);
    const request = moment === "oom" && shown.length > 0 && subject.oom.bytes;
    fill(
      body,
      summarize(segments[moment]),
      h("div.segments", drawn),
      request &&
        h(
          "p.request",
          h("span.box", { style: `width: ${request * scale}px` }),
          h("span", "The request of ", size(request), ", to the same scale"),
        ),
      shown.length > 0 &&
        h(
          "p.hint",
          swatch(FREE),
          `Free. Blocks have their ${plural(DATA.by)}' fills, and the emptiest segments come first. A block must fit in one gap.`,
        ),
    );
  }

  onWidth(body, () => requestAnimationFrame(draw));
  const names = moments.map((name) => [name, MOMENT_NAMES[name]]);
  const picker = choice("Moment", names, moment, (chosen) => {
    moment = chosen;
    draw();
  });
  const title = picker ? "Segments" : `Segments ${MOMENT_NAMES[moment].toLowerCase()}`;
  return section("segments", "Segments", heading(title, picker), body);
}
