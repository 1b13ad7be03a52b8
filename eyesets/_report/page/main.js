// Starts the page. A module that is imported without a name sets up its own part of the page.
import "filters.js";
import "search.js";
import "plots.js";
import "viewer.js";
import { data } from "cases.js";
import { on, scrollToSection } from "elements.js";
import { isScored } from "fields.js";
import { focusTile } from "gallery.js";
import { showLabels } from "label-table.js";
import { hasManyLabels } from "labels.js";
import { showScoresByGroup } from "score-groups.js";
import { showScores } from "scores.js";
import { conditions, matches } from "selection.js";
import { readAddress, redraw, state } from "state.js";

/** An address that chooses some cases starts at the gallery. */
function scrollToTheView(position) {
  if (position !== undefined) scrollTo(0, position);
  else if (conditions().length || state.has("sort") || state.has("case"))
    scrollToSection("gallery");
}

if (data.scores) showScores();
if (isScored) showScoresByGroup();
if (hasManyLabels) showLabels();
for (const button of document.querySelectorAll("[data-section]")) {
  on(button, "click", () => {
    scrollToSection(button.dataset.section);
    if (button.dataset.section === "gallery" && matches().length) focusTile(0);
  });
}
history.scrollRestoration = "manual";
addEventListener("popstate", () => scrollToTheView(readAddress()));
redraw();
scrollToTheView();
