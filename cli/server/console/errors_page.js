// The documents that are in error now, and the lines that were rejected lately.

import { messageOf, requestExact } from "./api.js";
import { alertBox, chapter, fill, html, refill, say } from "./dom.js";
import { errorCard } from "./error_card.js";
import { sum } from "./figures.js";
import { whole } from "./format.js";
import { repeat } from "./pacing.js";

/** @param {string} title @param {string} meaning @param {string} ifNone */
function errorList(title, meaning, ifNone) {
  const [tally, cards] = [html("span", { class: "badge" }), html("div", { class: "panel" })];
  return {
    element: chapter([title, tally], meaning, cards),
    /** @param {import("./types.js").Doc[]} errors @param {number} total */
    show(errors, total) {
      const shown = sum(errors, ({ copies }) => Number(copies ?? 1));
      say(tally, shown < total ? `${whole(shown)} of ${whole(total)}` : whole(total));
      refill(
        cards,
        ...errors.map(errorCard),
        errors.length === 0 && html("p", { class: "none" }, ifNone),
      );
    },
  };
}

/** @param {import("./types.js").Visit} visit */
export function errorsPage({ main, signal }) {
  const trouble = alertBox();
  const held = errorList(
    "Documents in error",
    "Each is left out of its view until it is corrected or deleted.",
    "No document is in error.",
  );
  const rejected = errorList(
    "Rejected lines",
    "The latest input that could not be taken, newest first.",
    "No line has been rejected since the server started.",
  );
  fill(main, html("div", { class: "column pair" }, trouble, held.element, rejected.element));
  const refresh = async () => {
    const answer = await requestExact("errors", { signal });
    say(trouble, "");
    held.show(answer.held, Number(answer.held_count));
    rejected.show(answer.rejected, answer.rejected.length);
  };
  repeat(refresh, (failure) => say(trouble, messageOf(failure)), 1000, signal);
}
