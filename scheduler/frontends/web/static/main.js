// Lists the pages, and starts the console.

import { render } from "./core/dom.js";
import { start } from "./core/screen.js";
import { token } from "./core/token.js";
import { auditPage } from "./pages/audit.js";
import { capacityPage } from "./pages/capacity.js";
import { decisionPage } from "./pages/decision.js";
import { decisionsPage } from "./pages/decisions.js";
import { fitPage } from "./pages/fit.js";
import { fleetPage } from "./pages/fleet.js";
import { historyPage } from "./pages/history.js";
import { hostPage } from "./pages/host.js";
import { planPage } from "./pages/plan.js";
import { poolsPage } from "./pages/pools.js";
import { projectPage } from "./pages/project.js";
import { projectsPage } from "./pages/projects.js";
import { runPage } from "./pages/run.js";
import { runsPage } from "./pages/runs.js";
import { searchPage } from "./pages/search.js";
import { frame } from "./parts/frame.js";
import { header } from "./parts/header.js";

const PAGES = new Map([
  ["fleet", fleetPage],
  ["host", hostPage],
  ["plan", planPage],
  ["drain", planPage], // Its address in the first release.
  ["runs", runsPage],
  ["run", runPage],
  ["capacity", capacityPage],
  ["fit", fitPage],
  ["decisions", decisionsPage],
  ["decision", decisionPage],
  ["projects", projectsPage],
  ["project", projectPage],
  ["pools", poolsPage],
  ["history", historyPage],
  ["audit", auditPage],
  ["search", searchPage],
]);

await token.askOtherTabs();
start(PAGES, {
  drawHeader: (screen) => render(document.querySelector("header"), header(screen)),
  drawPage: (screen) => render(document.querySelector("main"), frame(screen)),
});
