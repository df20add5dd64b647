// The fills of the source lines' bands. They differ in lightness and texture, not only in hue.

const FILLS = [
  ["#3573b9", ""],
  ["#f2b33d", ""],
  ["#1f8a70", "M-2 2l4-4M0 8l8-8M6 10l4-4"],
  ["#eeaacb", "M2 2h1M6 6h1"],
  ["#7b5fb8", "M2 2h1M6 6h1"],
  ["#93d2f0", "M-2 6l4 4M0 0l8 8M6-2l4 4"],
  ["#c4552f", "M0 4h8"],
  ["#cfd66b", "M4 0v8"],
];

const preferred = new Map();

export function isLight(slot) {
  return slot % 2 === 1;
}

// `slot` is undefined for the lines that have no band.
export function paint(slot) {
  return slot === undefined ? "var(--other)" : `url(#fill-${slot})`;
}

// A map from sites to slots. Where it can, a line keeps its fill from chart to chart: from rank to
// rank, and from run to run though it has moved.
export function slotsOf(bands, sites) {
  const keys = bands.map((site) => sites[site].source || sites[site].place);
  const slots = [];
  keys.forEach((key, band) => {
    if (preferred.has(key) && !slots.includes(preferred.get(key))) slots[band] = preferred.get(key);
  });
  keys.forEach((key, band) => {
    const free = d3.range(FILLS.length).filter((slot) => !slots.includes(slot));
    const taken = new Set(preferred.values());
    slots[band] ??= free.find((slot) => !taken.has(slot)) ?? free[0];
    if (!preferred.has(key)) preferred.set(key, slots[band]);
  });
  return new Map(bands.map((site, band) => [site, slots[band]]));
}

export function swatch(fillStyle) {
  const svg = d3.create("svg").attr("class", "swatch").attr("aria-hidden", true);
  svg.append("rect").attr("width", "100%").attr("height", "100%").style("fill", fillStyle);
  return svg.node();
}

export function definitions() {
  const svg = d3.create("svg").attr("class", "definitions").attr("aria-hidden", true);
  const define = (id, ground, texture, ink) => {
    const pattern = svg.append("pattern").attr("id", id).attr("patternUnits", "userSpaceOnUse");
    pattern.attr("width", 8).attr("height", 8);
    pattern.append("rect").attr("width", 8).attr("height", 8).style("fill", ground);
    pattern.append("path").attr("d", texture).attr("stroke-linecap", "round").style("stroke", ink);
  };
  FILLS.forEach(([colour, texture], slot) => {
    define(`fill-${slot}`, colour, texture, isLight(slot) ? "#00000038" : "#ffffff48");
  });
  define("fill-free", "var(--card)", FILLS[2][1], "var(--other)");
  return svg.node();
}
