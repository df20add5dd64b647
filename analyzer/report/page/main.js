// Starts the page. Modules import one another as "page/NAME.js", through its import map.

import { showDiff } from "page/diff.js";
import { DATA } from "page/elements.js";
import { definitions } from "page/palette.js";
import { showReport } from "page/report.js";

document.body.append(definitions());
if (DATA.subjects) showReport();
else showDiff();
