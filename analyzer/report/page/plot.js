// Draws a stretch of a timeline. It keeps no state: timeline.js says what to draw.

import { DATA } from "page/elements.js";
import { byteTicks, countTicks, formatBytes, shortPlace, timeTicks } from "page/format.js";
import { isLight, paint } from "page/palette.js";
import { stepArea } from "page/series.js";

export const LEFT = 64;
export const RIGHT = 8;
export const BOTTOM = 26;
export const LANE = 18;
const MOST_LANES = 4;
const LETTER = 6.7; // The width of one, at most.

export function drawBands(group, pixels, y, bands, slots) {
  const floor = () => y(0);
  const reserved = stepArea(pixels, floor, (pixel) => y(pixel.reserved));
  group.append("path").attr("class", "reserved").attr("d", reserved);
  [...bands, undefined].forEach((site, band) => {
    const low = band === 0 ? floor : (pixel) => y(pixel.tops[band - 1]);
    group
      .append("path")
      .datum(site)
      .attr("class", "band")
      .attr(
        "d",
        stepArea(pixels, low, (pixel) => y(pixel.tops[band])),
      )
      .style("fill", paint(slots.get(site)));
  });
}

function addText(group, kind, x, y, text, anchor = "start") {
  const element = group.append("text").attr("class", kind).attr("text-anchor", anchor);
  return element.attr("x", x).attr("y", y).text(text);
}

function addLine(group, kind, x1, y1, x2, y2) {
  group.append("path").attr("class", kind).attr("d", `M${x1} ${y1}L${x2} ${y2}`);
}

// Puts a label beside a point, on the side that has room.
function addCallout(group, kind, x, y, text, width) {
  const fits = x + 10 + text.length * LETTER < width;
  addText(group, `${kind} halo`, x + (fits ? 9 : -9), y, text, fits ? "start" : "end");
}

// Each band is named where it is thickest, if it has room anywhere.
function nameBands(group, pixels, y, bands, slots) {
  bands.forEach((site, band) => {
    const name = shortPlace(DATA.sites[site].place);
    const length = Math.ceil(name.length * LETTER) + 12;
    let best = { room: 15 };
    for (let x = 8; x + length < pixels.length; x += 16) {
      const under = pixels.slice(x, x + length);
      const low = y(d3.max(under, (pixel) => pixel.tops[band - 1] ?? 0));
      const high = y(d3.min(under, (pixel) => pixel.tops[band]));
      if (low - high > best.room * 1.1) best = { room: low - high, x, y: (low + high) / 2 };
    }
    if (best.x === undefined) return;
    const kind = isLight(slots.get(site)) ? "on-light" : "on-dark";
    addText(group, kind, best.x + 6, best.y + 4, name);
  });
}

function drawAxes(group, { axis, x, y, width, height }) {
  for (const [bytes, label] of byteTicks(y.domain()[1], height / 60)) {
    addLine(group, "grid", 0, y(bytes), width, y(bytes));
    addText(group, "tick", -8, y(bytes) + 4, label, "end");
  }
  const ticks = axis === "time" ? timeTicks : countTicks;
  for (const [position, label] of ticks(...x.domain(), width / 130)) {
    if (x(position) + (label.length * LETTER) / 2 > width + RIGHT) continue;
    addLine(group, "grid", x(position), height, x(position), height + 5);
    addText(group, "tick", x(position), height + 18, label, "middle");
  }
}

// Gives each mark its row above the plot: a region goes below those that are open.
export function assignLanes(marks) {
  const busyUntil = [];
  const regions = marks.filter((mark) => mark.is_region);
  const lanes = new Map();
  for (const region of regions) {
    let lane = busyUntil.findIndex((time) => time <= region.begin.time);
    if (lane < 0) lane = Math.min(busyUntil.length, MOST_LANES - 1);
    busyUntil[lane] = region.end?.time ?? Infinity;
    lanes.set(region, lane);
  }
  for (const mark of marks) if (!mark.is_region) lanes.set(mark, busyUntil.length);
  return lanes;
}

export function countLanes(marks) {
  return new Set(assignLanes(marks).values()).size;
}

function drawMarks(group, lanes, { axis, x, width, height, above }) {
  const shown = [...lanes]
    .map(([mark, lane]) => {
      const left = x(mark.begin[axis]);
      const right = mark.is_region ? (mark.end ? x(mark.end[axis]) : width) : left;
      return {
        mark,
        top: lane * LANE - above,
        left: Math.max(left, 0),
        right: Math.min(right, width),
      };
    })
    .filter(({ left, right }) => left <= right);
  const points = shown.filter(({ mark }) => !mark.is_region);
  for (const entry of shown) {
    const { mark, top, left, right } = entry;
    const item = group.append("g").attr("class", "mark").datum(mark);
    item.append("title").text(mark.name);
    let room = right - left;
    if (mark.is_region) {
      const bar = item.append("rect").attr("x", left).attr("y", top).attr("rx", 3);
      bar.attr("width", Math.max(room - 1, 1)).attr("height", LANE - 2);
    } else {
      room = (points[points.indexOf(entry) + 1]?.left ?? width) - left;
      item.append("path").attr("d", `M${left - 4} ${top + 5}h8l-4 8z`);
      if (points.length <= 24) addLine(group, "mark-line", left, top + 12, left, height);
    }
    const letters = Math.floor((room - 12) / LETTER);
    const name = mark.name.length <= letters ? mark.name : `${mark.name.slice(0, letters - 1)}…`;
    if (letters >= Math.min(mark.name.length, 5)) addText(item, "", left + 7, top + 12, name);
  }
}

function drawFailures(group, series, { axis, x, y, width }) {
  const { failures } = series.timeline;
  for (const failure of failures) {
    const index = series.indexAt("number", failure.number);
    const at = x(series[axis][index]);
    if (at < 0 || at > width) continue;
    const held = series.bytes[index];
    const tip = Math.max(y(held + failure.bytes), 6);
    addLine(group, "failure", at, y(held), at, tip);
    group
      .append("path")
      .attr("class", "failure")
      .attr("d", `M${at - 5} ${tip - 5}l10 10m0-10l-10 10`);
    if (failure !== failures.at(-1)) continue;
    addCallout(
      group,
      "failure-text",
      at,
      tip - 8,
      `failed: ${formatBytes(failure.bytes)} more`,
      width,
    );
  }
}

// The y axis's maximum. It includes the device's capacity, unless that would dwarf the data.
export function topOf(pixels, { capacity, oom }) {
  const held = d3.max(pixels, (pixel) => Math.max(pixel.reserved, pixel.tops.at(-1)));
  const wanted = Math.min(oom ? oom.in_use + oom.bytes : 0, 1.5 * held);
  return Math.max(held, wanted, capacity <= 2 * held ? capacity : 0, 1) * 1.1;
}

export function drawPlot(group, view) {
  const { subject, series, slots, lanes, pixels, axis, x, y, width } = view;
  const { bands } = series.timeline;
  drawAxes(group, view);
  drawBands(group, pixels, y, bands, slots);
  nameBands(group, pixels, y, bands, slots);
  if (subject.capacity) {
    const level = y(subject.capacity);
    const label = `capacity ${formatBytes(subject.capacity)}`;
    if (level >= 0) addLine(group, "capacity", 0, level, width, level);
    addText(group, "tick halo", 6, Math.max(level - 5, 8), level >= 0 ? label : `↑ ${label}`);
  }
  drawMarks(group, lanes, view);
  drawFailures(group, series, view);
  const peak = [x(series[axis][series.peak]), y(series.bytes[series.peak])];
  if (peak[0] < 0 || peak[0] > width) return;
  group.append("circle").attr("class", "peak").attr("cx", peak[0]).attr("cy", peak[1]).attr("r", 4);
  const label = `peak ${formatBytes(series.bytes[series.peak])}`;
  // The peak's label goes under its point if a failure's label is just above.
  const isCrowded = subject.oom && y(subject.oom.in_use) - peak[1] < 40;
  addCallout(group, "callout", peak[0], peak[1] + (isCrowded ? 16 : -7), label, width);
}
