// The page of `vramtrace report`. It shows one process and device at a time.

import { DATA, fill, h, section } from "page/elements.js";
import { flameSection } from "page/flame.js";
import { noteList, titleBlock, topBar } from "page/frame.js";
import { linesSection } from "page/lines.js";
import { segmentsSection } from "page/segments.js";
import { subjectName, subjectsInOrder, subjectsSection } from "page/subjects.js";
import { Timeline } from "page/timeline.js";
import { verdictSection } from "page/verdict.js";

function chartSections(subject) {
  if (!subject.charts) {
    const who = subject.rank === null ? `--pid ${subject.pid}` : `--rank ${subject.rank}`;
    const command = h("code", `vramtrace report ${who} --device ${subject.device}`);
    return [h("p.absent", "This page has no charts of it; ", command, " draws them.")];
  }
  const timeline = new Timeline(subject, { title: "Memory over time", height: 300 });
  return [
    section("timeline", "Timeline", timeline.element),
    flameSection(subject.charts),
    linesSection(subject, timeline.slots),
    segmentsSection(subject, timeline.slots),
  ];
}

export function showReport() {
  const main = h("main");
  const links = h("span.links");
  const subjects = subjectsInOrder();
  const picker = h(
    "select",
    { "aria-label": "Process and device", onchange: () => show(subjects[picker.selectedIndex]) },
    subjects.map((subject) => h("option", subjectName(subject))),
  );

  function show(subject) {
    picker.selectedIndex = subjects.indexOf(subject);
    const goTo = (other) => {
      show(other);
      picker.focus();
      scrollTo(0, 0);
    };
    fill(
      main,
      titleBlock(subject.command, subject.host, `pid ${subject.pid}`, subject.started, DATA.folder),
      verdictSection(subject),
      noteList(),
      chartSections(subject),
      subjectsSection(subject, goTo),
    );
    const sections = [...main.querySelectorAll("section")];
    fill(
      links,
      sections.map((part) => h("a", { href: `#${part.id}` }, part.getAttribute("aria-label"))),
    );
  }

  document.body.append(topBar(links, subjects.length > 1 && picker), main);
  if (subjects.length > 0) show(DATA.subjects[0]);
  else fill(main, titleBlock("Nothing was allocated", DATA.folder), noteList());
}
