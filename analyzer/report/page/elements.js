// Builds the page's parts. Strings only ever become text nodes, so nothing in a trace is markup.

import { formatBytes, formatCount, shortPlace } from "page/format.js";

export const DATA = JSON.parse(document.getElementById("data").textContent);

// The heading for what the blocks are grouped by: "Line", unless the user chose another key.
export const GROUP = DATA.by[0].toUpperCase() + DATA.by.slice(1);

// h("p.note", {title: "..."}, "text", child). An attribute named on... is a listener. Children may
// be nested in arrays, and those that are false or null are left out.
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== null) element.setAttribute(name, value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export function size(bytes, sign = "") {
  return h("data", { value: bytes, title: formatCount(bytes, "byte") }, sign, formatBytes(bytes));
}

export function sourceLine(index) {
  const { place, source } = DATA.sites[index];
  return h(
    "span.line",
    { title: `${place}\n${source}` },
    h("span.place", shortPlace(place)),
    source && [" ", h("code", source)],
  );
}

export function section(id, title, ...children) {
  return h("section", { id, "aria-label": title }, children);
}

export function heading(title, ...controls) {
  return h("div.heading", h("h2", title), h("div.controls", controls));
}

export function button(label, onclick, attributes = {}) {
  return h("button", { type: "button", onclick, ...attributes }, label);
}

// A control to choose among [value, label] pairs. Null if there are fewer than two.
export function choice(name, options, chosen, onChoose) {
  if (options.length < 2) return null;
  const buttons = options.map(([value, label]) =>
    button(
      label,
      (event) => {
        for (const other of buttons) other.setAttribute("aria-pressed", other === event.target);
        onChoose(value);
      },
      { "aria-pressed": value === chosen },
    ),
  );
  return h("div.choice", { role: "group", "aria-label": name }, buttons);
}

// A bar that fills `share` (0 to 1) of its box.
export function meter(share) {
  return h("span.meter", h("span", { style: `width: ${Math.min(100 * share, 100) || 0}%` }));
}

const tooltip = h("div.tooltip", { role: "tooltip", hidden: "" });

export function showTip(x, y, ...content) {
  document.body.append(fill(tooltip, content));
  tooltip.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const room = document.documentElement.clientWidth;
  const left = x + 14 + width < room ? x + 14 : Math.max(x - 14 - width, 0);
  const top = y + 18 + height < innerHeight ? y + 18 : y - 10 - height;
  tooltip.style.transform = `translate(${left}px, ${top}px)`;
}

export function hideTip() {
  tooltip.hidden = true;
}

// Shows a tooltip on hover or keyboard focus. `describe` makes its content from the event.
export function withTip(element, describe) {
  element.addEventListener("pointermove", (event) =>
    showTip(event.clientX, event.clientY, describe(event)),
  );
  element.addEventListener("focus", (event) => {
    const { left, bottom } = element.getBoundingClientRect();
    if (element.matches(":focus-visible")) showTip(left, bottom - 12, describe(event));
  });
  for (const name of ["pointerleave", "blur"]) element.addEventListener(name, hideTip);
  return element;
}

// Makes many elements one Tab stop. `next` gives the index that another key moves the focus to.
export function oneTabStop(elements, next) {
  elements.forEach((element, index) => {
    element.tabIndex = index === 0 ? 0 : -1;
    element.addEventListener("keydown", (event) => {
      const target = elements[next(event.key, index)];
      if (!target) return;
      event.preventDefault();
      element.tabIndex = -1;
      target.tabIndex = 0;
      target.focus();
    });
  });
}

// Calls `draw` once the element has a width, and whenever that changes.
export function onWidth(element, draw) {
  let last = 0;
  new ResizeObserver(() => {
    const width = element.clientWidth;
    if (width === last || width === 0) return;
    last = width;
    draw(width);
  }).observe(element);
}
