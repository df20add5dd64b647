// The top bar, title and notes that the report and the diff page share.

import { button, DATA, h } from "page/elements.js";
import { shortCommand } from "page/format.js";

function themeButton() {
  const { style } = document.documentElement;
  const toggle = () => {
    const isDark = style.colorScheme
      ? style.colorScheme === "dark"
      : matchMedia("(prefers-color-scheme: dark)").matches;
    style.colorScheme = isDark ? "light" : "dark";
  };
  return button("◐", toggle, { title: "Light or dark", "aria-label": "Light or dark" });
}

export function topBar(...content) {
  return h("nav", h("div", h("b.brand", "vramtrace"), content, themeButton()));
}

export function titleBlock(title, ...facts) {
  const short = shortCommand(title);
  document.title = `${short} · vramtrace`;
  return h("header", h("h1", { title }, short), h("p.hint", facts.filter(Boolean).join("  ·  ")));
}

export function noteList() {
  const notes = DATA.notes.map((note) => h("li", h("b", "Note: "), note));
  return notes.length > 0 && h("ul.notes", notes);
}
