// Starts the page, once every other file has defined its part.

import { showDiff } from "./diff.js";
import { DATA } from "./elements.js";
import { definitions } from "./palette.js";
import { showReport } from "./report.js";

document.body.append(definitions());
if (DATA.subjects) showReport();
else showDiff();
