// The cards at the top of the page: whether memory ran out, what leaks, and the peak.

import { DATA, h, section, size, sourceLine } from "page/elements.js";
import { formatCount, formatTime, layerWord, processName } from "page/format.js";
import { table } from "page/table.js";

const MOST_LINES = 3;

export function card(id, tone, label, figure, ...body) {
  return h(`article.card.${tone}`, { id }, h("h2", label), h("p.figure", figure), body);
}

// A table of call sites, each with a figure.
function blame(rows) {
  return table(
    [
      { kind: "number", cell: ([figure]) => figure },
      { kind: "rest", cell: ([, site]) => sourceLine(site) },
    ],
    rows.slice(0, MOST_LINES),
  );
}

// What fills the device, as a bar and in words. Parts are a style, a name and bytes.
function budget(allParts, capacity) {
  const parts = allParts.filter(([, , bytes]) => bytes > 0);
  const total = Math.max(
    capacity ?? 0,
    d3.sum(parts, ([, , bytes]) => bytes),
  );
  return [
    h(
      "div.budget",
      parts.map(([kind, , bytes]) =>
        h(`span.${kind}`, { style: `width: ${(100 * bytes) / total}%` }),
      ),
    ),
    h(
      "p.parts",
      parts.map(([kind, name, bytes]) =>
        h("span", h(`span.swatch.${kind}`), size(bytes), ` ${name}`),
      ),
      capacity && h("span", "of ", size(capacity)),
    ),
  ];
}

function outOfMemoryCard({ oom, device }) {
  if (!oom) return null;
  const times = oom.count > 1 ? `, the last of ${formatCount(oom.count)}` : "";
  return card(
    "oom",
    oom.recovered ? "plain" : "bad",
    `${oom.recovered ? "Recovered from running out" : "Out"} of memory on ${device}`,
    [size(oom.bytes), h("small", ` refused, ${formatTime(oom.time)} in${times}`)],
    h("p.one-line", `${oom.contents} at `, sourceLine(oom.site)),
    h("p", h("b", "Cause: "), oom.cause, "."),
    budget(
      [
        ["used", "in use", oom.in_use],
        ["cached", "cached", oom.cached],
        ["context", "context and kernels", oom.context],
        ["others", "other processes", oom.others],
      ],
      oom.capacity,
    ),
    blame(oom.holders.map(({ bytes, site }) => [size(bytes), site])),
    oom.findings.map((finding) => h("p.hint", finding)),
  );
}

function leakCard({ leaks, leak_count, steps, host_per_step, cannot_tell }) {
  const alarms = leaks.filter((leak) => leak.is_alarm);
  const unfreed = leaks.filter((leak) => leak.per_step === null);
  const growing = alarms.length + unfreed.length > 0 ? alarms : leaks;
  const rates = (rows) =>
    blame(rows.map((leak) => [[size(leak.per_step, "+"), ` per ${leak.turn}`], leak.site]));
  const host =
    host_per_step !== null &&
    h("p", "The host's resident memory grows by about ", size(host_per_step), " a step.");
  const more = (shown) =>
    leak_count > shown &&
    h(
      "p.hint",
      `${formatCount(leak_count - shown, "more line")}; `,
      h("code", "vramtrace leaks"),
      " has all.",
    );
  if (growing.length > 0) {
    const [worst] = growing;
    return card(
      "leak",
      worst.is_alarm || host ? "warning" : "plain",
      !worst.is_alarm ? "Minor growth" : worst.is_garbage ? "Garbage" : "Growing",
      [
        size(worst.per_step, "+"),
        h("small", ` in each of ${formatCount(worst.steps, worst.turn)}`),
      ],
      h(
        "p",
        "It came to ",
        size(worst.bytes),
        ` in ${formatCount(worst.blocks, "block")}`,
        worst.largest && ` like ${worst.largest}`,
        worst.frame && `, ${worst.frame}`,
        worst.until_full > 0 && `. The device is full after ${formatCount(worst.until_full)} more`,
        ".",
      ),
      worst.advice.map((line) => h("p", line)),
      rates(growing),
      more(Math.min(growing.length, MOST_LINES)),
      host,
    );
  }
  if (unfreed.length > 0) {
    const [worst] = unfreed;
    return card(
      "leak",
      "warning",
      "Never freed",
      [size(worst.bytes), h("small", ` in ${formatCount(worst.blocks, "block")} of one line`)],
      blame(unfreed.map((leak) => [size(leak.bytes), leak.site])),
      more(Math.min(unfreed.length, MOST_LINES)),
      host,
    );
  }
  if (cannot_tell) {
    return card("leak", "unknown", "Leaks", "Cannot tell", h("p", `The verdict: ${cannot_tell}.`));
  }
  const text = h("p", `No line holds more and more over ${formatCount(steps, "step")}.`);
  return card(
    "leak",
    host ? "warning" : "good",
    "Leaks",
    host ? "On the host" : "None found",
    text,
    host,
  );
}

function peakCard(subject) {
  const { peak, peak_site, cached, context, capacity, charts } = subject;
  const holders = (charts?.lines.shown ?? []).filter((line) => line.at_peak > 0);
  const parts = [
    ["used", "in use", peak],
    ["cached", "cached", cached],
    ["context", "context and kernels", context],
  ];
  return card(
    "peak",
    "plain",
    `Peak on ${subject.device}`,
    [size(peak), h("small", ` ${layerWord(DATA.layer)}`)],
    peak_site !== null && h("p.one-line", "Reached at ", sourceLine(peak_site)),
    subject.is_gpu && DATA.layer === "in_use" && !subject.oom && budget(parts, capacity),
    blame(holders.map((line) => [size(line.at_peak), line.site])),
  );
}

function contentsCard({ contents }) {
  if (!contents) return null;
  const [[bytes, largest]] = contents.categories;
  return card(
    "contents",
    "plain",
    `What it is${contents.when && `, ${contents.when}`}`,
    [size(bytes), h("small", ` ${largest}`)],
    h(
      "p.parts",
      contents.categories.slice(1).map(([held, name]) => h("span", size(held), ` ${name}`)),
    ),
    contents.savings.map(([saved, change]) => h("p", "Saves ", size(saved), `: ${change}.`)),
  );
}

function imbalanceCard() {
  if (!DATA.imbalance) return null;
  const { heaviest, median, excess, lines } = DATA.imbalance;
  return card(
    "imbalance",
    "plain",
    `Heaviest: ${processName(heaviest)}`,
    [size(excess, "+"), h("small", ` over the median, ${processName(median)}`)],
    blame(lines.map((line) => [size(line.heaviest - line.median, "+"), line.site])),
  );
}

export function verdictSection(subject) {
  const leak = leakCard(subject);
  const cards = subject.leaks.length > 0 ? [leak, peakCard(subject)] : [peakCard(subject), leak];
  const oom = outOfMemoryCard(subject);
  return section(
    "verdict",
    "Verdict",
    subject.oom?.recovered ? [cards, oom] : [oom, cards],
    contentsCard(subject),
    imbalanceCard(),
  );
}
