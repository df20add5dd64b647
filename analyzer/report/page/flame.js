// The flame graph: callers above, and each frame as wide as the bytes that were taken under it.

import {
  button,
  choice,
  DATA,
  fill,
  h,
  heading,
  hideTip,
  oneTabStop,
  onWidth,
  section,
  size,
  withTip,
} from "page/elements.js";
import { formatBytes, formatCount, shortPlace } from "page/format.js";

const ROW = 23;
const THINNEST = 2; // Pixels.

export const MOMENT_NAMES = { oom: "At the failure", peak: "At the peak", leaks: "Leaks" };

function growTree(rows) {
  const nodes = rows.map(([, frame, bytes]) => ({
    frame: DATA.frames[frame],
    bytes,
    children: [],
  }));
  rows.forEach(([parent], index) => {
    if (index > 0) nodes[parent].children.push(nodes[index]);
  });
  return nodes[0];
}

function childOf(parent, key, properties) {
  parent.byKey ??= new Map();
  if (!parent.byKey.has(key)) {
    parent.byKey.set(key, { ...properties, bytes: 0, children: [] });
    parent.children.push(parent.byKey.get(key));
  }
  return parent.byKey.get(key);
}

// Each run of library frames becomes one box. Under it stand the user's frames that it called, and
// the last Python frame of the run, which tells what the library was doing.
function foldTree(root) {
  const folded = { bytes: root.bytes, children: [] };
  const visit = (node, parent, run) => {
    const { frame, bytes } = node;
    if (frame.library === null) {
      const own = childOf(parent, frame, { frame });
      own.bytes += bytes;
      for (const child of node.children) visit(child, own, null);
      return;
    }
    const box = run ? parent : childOf(parent, frame.library, { libraries: new Set(), depth: 0 });
    if (!run) box.bytes += bytes;
    const here = { depth: (run?.depth ?? 0) + 1, last: frame.native ? run?.last : frame };
    box.libraries.add(frame.library);
    box.depth = Math.max(box.depth, here.depth);
    const own = bytes - d3.sum(node.children, (child) => child.bytes);
    if (own > 0 && here.last) childOf(box, here.last, { frame: here.last }).bytes += own;
    for (const child of node.children) visit(child, box, here);
  };
  for (const child of root.children) visit(child, folded, null);
  return folded;
}

function nameOf({ frame, libraries, depth }) {
  if (libraries) return [[...libraries].join(", "), `(${formatCount(depth, "frame")})`];
  if (!frame) return ["all", ""];
  const place = shortPlace(frame.place);
  if (frame.library === null && frame.source) return [place, frame.source];
  return [frame.name, place];
}

function kindOf({ frame, libraries }) {
  if (libraries) return "folded";
  if (!frame) return "root";
  if (frame.library === null) return "own";
  return frame.native ? "native" : "library";
}

function describeFrame(node, total) {
  const { frame } = node;
  return [
    h("div", h("b", size(node.bytes)), ` (${d3.format(".1%")(node.bytes / total)})`),
    h("div", frame ? [frame.name, " ", frame.place] : nameOf(node).join(" ")),
    frame?.source && h("code", frame.source),
  ];
}

// Boxes for the frames of `path` at full width, and below them all that its last frame calls.
function layOut(path, width) {
  const boxes = path.map((node, depth) => ({ node, depth, left: 0, share: 1, parent: depth - 1 }));
  for (let index = boxes.length - 1; index < boxes.length; index++) {
    const { node, depth, share } = boxes[index];
    let { left } = boxes[index];
    for (const child of [...node.children].sort((a, b) => b.bytes - a.bytes)) {
      const own = (share * child.bytes) / node.bytes;
      if (!(own * width >= THINNEST)) break;
      boxes.push({ node: child, depth: depth + 1, left, share: own, parent: index });
      left += own;
    }
  }
  return boxes;
}

export function flameSection({ flames }) {
  const moments = Object.keys(flames).filter((moment) => flames[moment][0][2] > 0);
  if (moments.length === 0) return null;
  const graph = h("div.flame");
  let moment = moments[0];
  let folds = flames[moment].some(([, frame]) => DATA.frames[frame]?.library === null);
  let path;

  function draw() {
    const boxes = layOut(path, graph.clientWidth);
    const pathTo = (box) => (box ? [...pathTo(boxes[box.parent]), box.node] : []);
    const buttons = boxes.map((box) => {
      const { node, depth, left, share } = box;
      const [name, rest] = nameOf(node);
      const zoomIn = () => {
        path = pathTo(box);
        hideTip();
        draw()[depth].focus();
      };
      const label = [h("span", h("b", name), " ", rest), h("i", formatBytes(node.bytes))];
      const element = button(share * graph.clientWidth > 30 && label, zoomIn, {
        class: `${kindOf(node)}${share * graph.clientWidth < 170 ? " narrow" : ""}`,
        style: `left: ${100 * left}%; width: ${100 * share}%; top: ${depth * ROW}px`,
        value: node.bytes,
        "aria-label": `${name} ${rest}: ${formatBytes(node.bytes)}`,
      });
      return withTip(element, () => describeFrame(node, path[0].bytes));
    });
    const beside = (index, step) =>
      boxes[index + step]?.depth === boxes[index].depth ? index + step : -1;
    oneTabStop(
      buttons,
      (key, index) =>
        ({
          ArrowUp: boxes[index].parent,
          ArrowDown: boxes.findIndex((box) => box.parent === index),
          ArrowLeft: beside(index, -1),
          ArrowRight: beside(index, 1),
        })[key],
    );
    fill(graph, buttons).style.height = `${(boxes.at(-1).depth + 1) * ROW}px`;
    return buttons;
  }

  function start() {
    const tree = growTree(flames[moment]);
    path = [folds ? foldTree(tree) : tree];
    draw();
  }

  const names = moments.map((name) => [name, MOMENT_NAMES[name]]);
  const foldings = [
    [true, "Fold libraries"],
    [false, "Every frame"],
  ];
  start();
  onWidth(graph, () => requestAnimationFrame(draw));
  return section(
    "stacks",
    "Stacks",
    heading(
      "Which calls hold it",
      choice("Moment", names, moment, (chosen) => {
        moment = chosen;
        start();
      }),
      choice("Library frames", foldings, folds, (chosen) => {
        folds = chosen;
        start();
      }),
    ),
    graph,
    h(
      "p.hint",
      "Callers stand above, and your own code is bold. Click a frame to widen it, and the top one to go back. Arrow keys move.",
    ),
  );
}
