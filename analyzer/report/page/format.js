// How figures and places are written. Sizes read as they do in the terminal.

const UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
const DECIMALS = [0, 1, 2].map(
  (digits) =>
    new Intl.NumberFormat("en-US", {
      minimumFractionDigits: digits,
      maximumFractionDigits: digits,
      roundingMode: "halfEven",
      useGrouping: false,
    }),
);

function unitOf(bytes) {
  let unit = 0;
  while (bytes >= 1024 ** (unit + 1)) unit++;
  return unit;
}

export function formatBytes(bytes) {
  const unit = unitOf(bytes);
  const digits = unit === 0 ? 0 : unit < 3 ? 1 : 2;
  return `${DECIMALS[digits].format(bytes / 1024 ** unit)} ${UNITS[unit]}`;
}

export function plural(noun) {
  return `${noun.replace(/ory$/, "orie")}s`;
}

export function formatCount(count, noun) {
  const digits = count.toLocaleString("en-US");
  return noun ? `${digits} ${count === 1 ? noun : plural(noun)}` : digits;
}

export function formatTime(microseconds) {
  if (microseconds < 1e6) return `${(microseconds / 1e3).toFixed(3)} ms`;
  return `${(microseconds / 1e6).toFixed(3)} s`;
}

// Pairs of a value and its label, round in the unit that suits the axis.
function ticksIn(from, to, count, size, name) {
  const scale = d3.scaleLinear().domain([from / size, to / size]);
  const format = scale.tickFormat(count);
  return scale.ticks(count).map((tick) => [tick * size, `${format(tick)} ${name}`]);
}

export function byteTicks(top, count) {
  const unit = unitOf(top * 1.024); // "1,000 MiB" would not fit beside the plot.
  const ticks = ticksIn(0, top, count, 1024 ** unit, UNITS[unit]);
  return ticks.filter(([bytes]) => unit > 0 || Number.isInteger(bytes));
}

export function timeTicks(from, to, count) {
  if (to - from > 3 * 3600e6) return ticksIn(from, to, count, 3600e6, "h");
  if (to - from > 600e6) return ticksIn(from, to, count, 60e6, "min");
  return to > 1e6 ? ticksIn(from, to, count, 1e6, "s") : ticksIn(from, to, count, 1e3, "ms");
}

export function countTicks(from, to, count) {
  const ticks = d3.ticks(from, to, count).filter(Number.isInteger);
  return ticks.map((tick) => [tick, formatCount(tick)]);
}

// A long path is cut at the start, so that the file's name stays.
export function shortPlace(place) {
  if (place.length <= 28 || !/^\S*\/.*:\d+$/.test(place)) return place;
  const parts = place.split("/");
  const end = parts.slice(-2).join("/");
  return end.length <= 28 ? end : parts.at(-1);
}

// Without the folders of absolute paths, which would crowd out the arguments.
export function shortCommand(command) {
  return command.replace(/(^| )\/\S*\/(?=\S)/g, "$1");
}

export function processName({ rank, pid }) {
  return rank === null ? `pid ${pid}` : `rank ${rank}`;
}

export function layerWord(layer) {
  return { driver: "reserved", imported: "imported" }[layer] ?? "in use";
}
