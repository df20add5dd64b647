// Memory over time: what is zoomed to, which moment is chosen, and the ways to change both.

import {
  button,
  choice,
  DATA,
  fill,
  h,
  heading,
  hideTip,
  onWidth,
  showTip,
  size,
  sourceLine,
} from "page/elements.js";
import { formatCount, formatTime, layerWord } from "page/format.js";
import { describeMoment } from "page/moment.js";
import { slotsOf } from "page/palette.js";
import { assignLanes, BOTTOM, countLanes, drawPlot, LANE, LEFT, RIGHT, topOf } from "page/plot.js";
import { Series, stepArea } from "page/series.js";

const OVERVIEW = 26;
const NARROWEST = 4; // Changes, or microseconds.
const SNAP = 5; // Pixels.
const SPIKE = 10; // Pixels above both its sides.
const HELP =
  "Click a moment to see what is live. Drag, or Ctrl and the wheel, to zoom. Keys: ← → move, " +
  "with Shift further; + − 0 zoom; P peak; F failure; [ ] marks.";

export class Timeline {
  // `top` and `lanes` fix the scale and the room for marks, so that two timelines can be compared.
  constructor(subject, { title, height, top, lanes, axis }) {
    const { timeline } = subject.charts;
    Object.assign(this, { subject, height, top });
    this.series = new Series(timeline);
    this.slots = slotsOf(timeline.bands, DATA.sites);
    this.lanes = assignLanes(timeline.marks);
    this.above = 14 + LANE * (lanes ?? countLanes(timeline.marks));
    this.axis = axis ?? this.series.naturalAxis();
    this.domain = this.series.extent(this.axis);
    this.failure = timeline.failures.length
      ? this.series.indexAt("number", timeline.failures.at(-1).number)
      : null;

    this.svg = d3.create("svg").attr("height", this.above + height + BOTTOM + OVERVIEW);
    const origin = this.svg.append("g").attr("transform", `translate(${LEFT} ${this.above})`);
    this.plot = origin.append("g");
    this.overview = origin.append("g").attr("transform", `translate(0 ${height + BOTTOM})`);
    this.cursor = origin.append("path").attr("class", "cursor");
    this.selection = origin.append("rect").attr("class", "selection").attr("height", height);
    this.chart = h(
      "div.chart",
      { tabindex: 0, role: "slider", "aria-label": `${title}. ${HELP}` },
      this.svg.node(),
    );
    this.detail = h("span.detail");
    this.panel = h("div.moment");
    this.element = h(
      "div.timeline",
      heading(title, this.controls()),
      this.chart,
      h("p.hint.apart", h("span", HELP), this.detail),
      this.panel,
    );
    this.listen();
    this.choose(subject.oom && this.failure !== null ? this.failure : this.series.peak);
    onWidth(this.chart, (width) => {
      this.width = Math.max(width - LEFT - RIGHT, 50);
      this.svg.attr("width", width);
      this.draw();
    });
  }

  controls() {
    const axes = [
      ["time", "By time"],
      ["number", "By event"],
    ];
    const switchAxis = (axis) => {
      const whole = this.isWhole();
      const ends = this.domain.map((end) => this.series[axis][this.series.indexAt(this.axis, end)]);
      this.axis = axis;
      this.show(whole ? this.series.extent(axis) : ends);
    };
    return [
      choice("Horizontal axis", axes, this.axis, switchAxis),
      h(
        "div.choice",
        button("+", () => this.zoom(1 / 3), { "aria-label": "Zoom in" }),
        button("−", () => this.zoom(3), { "aria-label": "Zoom out" }),
        button("Whole run", () => this.zoom(Infinity)),
      ),
    ];
  }

  isWhole() {
    const [first, last] = this.series.extent(this.axis);
    return this.domain[1] - this.domain[0] >= last - first;
  }

  show([from, to]) {
    const [first, last] = this.series.extent(this.axis);
    const span = Math.min(Math.max(to - from, NARROWEST), last - first);
    const start = Math.max(Math.min(from, last - span), first);
    this.domain = span === last - first ? [first, last] : [start, start + span];
    this.draw();
  }

  // Zooms around `centre`, or else around the chosen moment if that is in view.
  zoom(factor, centre = this.series[this.axis][this.chosen]) {
    if (factor === Infinity) return this.show(this.series.extent(this.axis));
    const [from, to] = this.domain;
    const fixed = centre >= from && centre <= to ? centre : (from + to) / 2;
    this.show([fixed - (fixed - from) * factor, fixed + (to - fixed) * factor]);
  }

  centreOn(position) {
    const half = (this.domain[1] - this.domain[0]) / 2;
    this.show([position - half, position + half]);
  }

  choose(index) {
    const { series } = this;
    this.chosen = Math.max(Math.min(index, series.length - 1), 0);
    const highlight = (site) =>
      this.plot.selectAll(".band").classed("faint", (own) => site !== null && own !== site);
    fill(this.panel, describeMoment(this, highlight));
    this.chart.setAttribute("aria-valuemax", series.timeline.changes - 1);
    this.chart.setAttribute("aria-valuenow", series.number[this.chosen]);
    this.chart.setAttribute("aria-valuetext", this.panel.querySelector("h3").textContent);
    if (!this.x) return;
    const position = series[this.axis][this.chosen];
    if (position < this.domain[0] || position > this.domain[1]) this.centreOn(position);
    this.drawCursor();
  }

  draw() {
    const { series, axis, domain, width, height } = this;
    this.pixels = series.pixels(axis, domain, width);
    this.x = d3.scaleLinear().domain(domain).range([0, width]);
    const top = this.top ?? topOf(this.pixels, this.subject);
    this.y = d3.scaleLinear().domain([0, top]).range([height, 0]);
    this.plot.selectAll("*").remove();
    drawPlot(this.plot, this);
    this.drawCursor();
    this.drawOverview();

    const [first, last] = domain.map((end) => series.indexAt(axis, end));
    const changes = series.number[last] - series.number[first] + 1;
    const kept = last - first + 1;
    this.detail.textContent =
      kept === changes
        ? formatCount(changes, "event")
        : `${formatCount(kept)} of ${formatCount(changes, "event")}, with the highest of each stretch`;
  }

  drawCursor() {
    const at = this.x(this.series[this.axis][this.chosen]);
    this.cursor.attr("d", at >= 0 && at <= this.width ? `M${at} 0V${this.height}` : null);
  }

  drawOverview() {
    const { series, axis, width, overview } = this;
    const extent = series.extent(axis);
    this.whole = d3.scaleLinear().domain(extent).range([0, width]);
    const level = (pixel) => OVERVIEW * (1 - (0.9 * pixel.tops.at(-1)) / (this.subject.peak || 1));
    overview.selectAll("*").remove();
    overview
      .append("path")
      .attr("class", "overview")
      .attr("d", stepArea(series.pixels(axis, extent, width), OVERVIEW, level));
    const [left, right] = this.domain.map(this.whole);
    const frame = overview.append("rect").attr("class", "window").attr("x", left);
    frame.attr("width", Math.max(right - left, 2)).attr("height", OVERVIEW - 1);
  }

  // The peak, a failure and a spike are too thin to hit, so a click near one selects it.
  momentAt(x) {
    const near = [this.failure, this.series.peak].find(
      (index) => index !== null && Math.abs(this.x(this.series[this.axis][index]) - x) <= SNAP,
    );
    if (near !== undefined) return near;
    const own = Math.min(Math.floor(x), this.width - 1);
    const around = this.pixels.slice(Math.max(own - SNAP, 0), own + SNAP + 1);
    const level = (pixel) => this.y(pixel.tops.at(-1));
    const highest = around[d3.scan(around, (a, b) => level(a) - level(b))];
    const isSpike = level(highest) + SPIKE < Math.min(level(around[0]), level(around.at(-1)));
    return (isSpike ? highest : this.pixels[own]).index;
  }

  hover(event, [x, y]) {
    if (y < 0 || y > this.height) return hideTip();
    const { series } = this;
    const index = this.momentAt(x);
    const band = series.tops(index).findIndex((top) => top >= this.y.invert(y));
    const site = series.timeline.bands[band];
    showTip(
      event.clientX,
      event.clientY,
      h(
        "div",
        h("b", size(series.bytes[index])),
        ` ${layerWord(DATA.layer)}`,
        " at ",
        formatTime(series.time[index]),
      ),
      site !== undefined && h("div", size(series.bands[band][index]), " by ", sourceLine(site)),
    );
  }

  goToMark(mark) {
    const { series, axis } = this;
    if (mark.is_region) this.show([mark.begin[axis], mark.end?.[axis] ?? series.extent(axis)[1]]);
    else this.choose(series.indexAt("number", mark.begin.number - 1));
  }

  press(event) {
    const { series, chosen } = this;
    const [first, last] = this.domain.map((end) => series.indexAt(this.axis, end));
    const step = event.shiftKey ? Math.ceil((last - first + 1) / 20) : 1;
    const marks = series.timeline.marks.map(({ begin }) =>
      series.indexAt("number", begin.number - 1),
    );
    const action = {
      ArrowLeft: () => this.choose(chosen - step),
      ArrowRight: () => this.choose(chosen + step),
      Home: () => this.choose(0),
      End: () => this.choose(series.length - 1),
      p: () => this.choose(series.peak),
      f: () => this.choose(this.failure ?? chosen),
      "[": () => this.choose(marks.findLast((index) => index < chosen) ?? chosen),
      "]": () => this.choose(marks.find((index) => index > chosen) ?? chosen),
      "+": () => this.zoom(1 / 3),
      "=": () => this.zoom(1 / 3),
      "-": () => this.zoom(3),
      0: () => this.zoom(Infinity),
    }[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    if (!action || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  }

  listen() {
    const { chart } = this;
    const pointOf = (event) => {
      const { left, top } = chart.getBoundingClientRect();
      const x = Math.max(Math.min(event.clientX - left - LEFT, this.width), 0);
      return [x, event.clientY - top - this.above];
    };
    const inOverview = ([, y]) => y > this.height + BOTTOM;
    let start = null;
    const stop = () => {
      start = null;
      this.selection.attr("width", 0);
    };
    chart.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      const mark = event.target.closest(".mark");
      if (mark) return this.goToMark(d3.select(mark).datum());
      start = pointOf(event);
      chart.setPointerCapture(event.pointerId);
      if (inOverview(start)) this.centreOn(this.whole.invert(start[0]));
    });
    chart.addEventListener("pointermove", (event) => {
      const point = pointOf(event);
      if (!start) return this.hover(event, point);
      hideTip();
      if (inOverview(start)) return this.centreOn(this.whole.invert(point[0]));
      const [left, right] = d3.extent([start[0], point[0]]);
      this.selection.attr("x", left).attr("width", right - left);
    });
    chart.addEventListener("pointerup", (event) => {
      if (start && !inOverview(start)) {
        const [left, right] = d3.extent([start[0], pointOf(event)[0]]);
        if (right - left > SNAP) this.show([left, right].map(this.x.invert));
        else this.choose(this.momentAt(left));
      }
      stop();
    });
    chart.addEventListener("pointercancel", stop);
    chart.addEventListener("pointerleave", hideTip);
    chart.addEventListener("dblclick", () => this.zoom(Infinity));
    chart.addEventListener("keydown", (event) => this.press(event));
    const onWheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      const notches = Math.max(Math.min(event.deltaY / 50, 1), -1);
      this.zoom(1.5 ** notches, this.x.invert(pointOf(event)[0]));
    };
    chart.addEventListener("wheel", onWheel, { passive: false });
  }
}
