// The page of `vramtrace diff --html`.

import { DATA, GROUP, h, heading, section, size, sourceLine } from "page/elements.js";
import { formatCount, plural, shortCommand } from "page/format.js";
import { noteList, titleBlock, topBar } from "page/frame.js";
import { countLanes } from "page/plot.js";
import { Series } from "page/series.js";
import { sortableTable } from "page/table.js";
import { Timeline } from "page/timeline.js";
import { card } from "page/verdict.js";

function change(bytes) {
  if (bytes === 0) return "same";
  return h(bytes > 0 ? "span.rose" : "span.fell", size(Math.abs(bytes), bytes > 0 ? "+" : "−"));
}

function diffVerdict() {
  const [before, after] = [DATA.before, DATA.after].map((run) => run.subject?.peak ?? 0);
  const percent = before > 0 && before !== after && ` ${d3.format("+.1%")(after / before - 1)}`;
  const runCard = (label, { folder, subject }) =>
    card(
      label.toLowerCase(),
      "plain",
      label,
      subject ? [size(subject.peak), h("small", ` on ${subject.device}`)] : "Nothing",
      subject &&
        h("p.one-line", { title: subject.command }, h("code", shortCommand(subject.command))),
      h("p.hint.one-line", { title: folder }, folder),
      subject?.oom && h("p", h("span.tag.bad", "out of memory")),
    );
  return section(
    "verdict",
    "Verdict",
    card(
      "change",
      DATA.failure ? "bad" : after > before ? "warning" : "good",
      "The peak",
      [change(after - before), h("small", percent)],
      h(
        "p",
        `${formatCount(DATA.changed, DATA.by)} changed, and ${formatCount(DATA.unchanged)} stayed the same.`,
      ),
      DATA.failure && h("p", h("b", "FAIL: "), DATA.failure),
    ),
    runCard("Before", DATA.before),
    runCard("After", DATA.after),
  );
}

function changedLines() {
  if (DATA.lines.length === 0) return null;
  const bytesOf = (side) => side?.bytes ?? 0;
  const growth = ({ before, after }) => bytesOf(after) - bytesOf(before);
  const siteOf = ({ before, after }) => (after ?? before).site;
  const sideColumn = (title, name) => ({
    title,
    kind: "number",
    key: (line) => bytesOf(line[name]),
    cell: (line) => (line[name] ? size(line[name].bytes) : "–"),
  });
  const fate = ({ before, after, moved_from }) => {
    if (!before || !after) return after ? "new" : "removed";
    return moved_from && `was line ${moved_from}`;
  };
  const shapes = ({ before, after }) =>
    [...new Set([before?.largest, after?.largest].filter(Boolean))].join(" → ");
  const columns = [
    { title: "Change", kind: "number", key: growth, cell: (line) => change(growth(line)) },
    sideColumn("Before", "before"),
    sideColumn("After", "after"),
    { title: "", cell: (line) => fate(line) && h("span.tag", fate(line)) },
    {
      title: GROUP,
      kind: "rest",
      key: (line) => DATA.sites[siteOf(line)].place,
      cell: (line) => sourceLine(siteOf(line)),
    },
    DATA.lines.some(shapes) && { title: "Largest tensor", kind: "shape", cell: shapes },
  ];
  const textOf = (line) => `${Object.values(DATA.sites[siteOf(line)]).join(" ")} ${shapes(line)}`;
  const { element, search } = sortableTable(columns, DATA.lines, { textOf, noun: DATA.by });
  const leftOut = DATA.changed - DATA.lines.length;
  return section(
    "lines",
    plural(GROUP),
    heading(`Changed ${plural(DATA.by)}`, search),
    element,
    h(
      "p.hint",
      `Each ${DATA.by}'s own high-water mark, with the likeliest cause first.`,
      leftOut > 0 && ` ${formatCount(leftOut, `more ${DATA.by}`)} left out.`,
    ),
  );
}

function bothTimelines() {
  const runs = Object.entries({ Before: DATA.before.subject, After: DATA.after.subject }).filter(
    ([, subject]) => subject?.charts,
  );
  if (runs.length === 0) return null;
  const top = 1.1 * d3.max(runs, ([, { peak, reserved }]) => Math.max(peak, reserved, 1));
  const byTime = runs.every(
    ([, { charts }]) => new Series(charts.timeline).naturalAxis() === "time",
  );
  const lanes = d3.max(runs, ([, { charts }]) => countLanes(charts.timeline.marks));
  const options = { top, lanes, height: 240, axis: byTime ? "time" : "number" };
  const timelines = runs.map(
    ([title, subject]) => new Timeline(subject, { title, ...options }).element,
  );
  return section("timelines", "Timelines", timelines);
}

export function showDiff() {
  const title = titleBlock("What changed between two runs");
  document.body.append(
    topBar(h("span.links")),
    h("main", title, diffVerdict(), noteList(), changedLines(), bothTimelines()),
  );
}
