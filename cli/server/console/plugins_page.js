// The plugin inventory, with health, and a switch for each plugin that the spec declares.

import { messageOf, request, requestExact } from "./api.js";
import { alertBox, chapter, fill, html, refill, say } from "./dom.js";
import { toJson } from "./exact.js";
import { onGraph } from "./figures.js";
import { repeat } from "./pacing.js";

/** @typedef {import("./types.js").Doc} Doc */

/** @param {string[]} heads @param {HTMLElement[]} rows */
function tableOf(heads, rows) {
  const head = html("tr", {}, ...heads.map((text) => html("th", { scope: "col" }, text)));
  return html(
    "table",
    { class: "grid inventory" },
    html("thead", {}, head),
    html("tbody", {}, ...rows),
  );
}

/** @param {import("./dom.js").Child[]} cells */
function rowOf(...cells) {
  return html("tr", {}, ...cells.map((cell) => html("td", {}, cell)));
}

/** @param {Doc} plugin @param {HTMLElement | false} button */
function declaredRow({ entry, name, version, kind, state, health, settings }, button) {
  const mood = health === null ? "" : health === "ok" ? "good" : "bad";
  return rowOf(
    html("strong", {}, entry),
    `${name} ${version}`,
    kind,
    html("span", { class: state === "active" ? "badge good" : "badge" }, state),
    health !== null && html("span", { class: `lamp ${mood}` }, health),
    settings !== null &&
      html("code", {}, typeof settings === "string" ? settings : toJson(settings)),
    button,
  );
}

/** @param {Doc} plugin */
function availableRow({ name, version, kind, capabilities, state }) {
  return rowOf(html("strong", {}, name), version, kind, capabilities.join(", "), state);
}

/** @param {import("./types.js").Visit} visit */
export function pluginsPage({ main, signal }) {
  let canWrite = false;
  /** @type {Doc[] | undefined} */
  let plugins;
  const [declared, available] = [html("div", { class: "panel" }), html("div", { class: "panel" })];
  const [trouble, refusal] = [alertBox(), alertBox()];

  /** @param {Doc} plugin */
  const switchOf = ({ entry, state }) => {
    const [verb, label] =
      state === "active" ? ["deactivate", "Deactivate"] : ["activate", "Activate"];
    const click = async () => {
      say(refusal, "");
      try {
        await request(`plugins/${encodeURIComponent(entry)}/${verb}`, { method: "POST", body: "" });
        await refresh();
      } catch (failure) {
        say(refusal, messageOf(failure));
      }
    };
    return html("button", { "data-entry": entry, "aria-label": `${label} ${entry}`, click }, label);
  };
  const draw = () => {
    if (!plugins) return;
    const focused = declared.querySelector(":focus")?.getAttribute("data-entry");
    const rows = plugins
      .filter(({ entry }) => entry !== null)
      .map((each) => declaredRow(each, canWrite && switchOf(each)));
    refill(
      declared,
      rows.length > 0
        ? tableOf(["Entry", "Plugin", "Kind", "State", "Health", "Settings", ""], rows)
        : html(
            "p",
            { class: "none" },
            "None. A spec declares them under ",
            html("code", {}, "plugins:"),
            ".",
          ),
    );
    [...declared.querySelectorAll("button")]
      .find((button) => button.dataset.entry === focused)
      ?.focus();
    const others = plugins.filter(({ entry }) => entry === null).map(availableRow);
    refill(available, tableOf(["Name", "Version", "Kind", "Capabilities", "State"], others));
  };
  const refresh = async () => {
    ({ plugins } = await requestExact("plugins", { signal }));
    say(trouble, "");
    draw();
  };

  fill(
    main,
    html(
      "div",
      { class: "column" },
      trouble,
      refusal,
      chapter(
        ["Declared"],
        "An inactive plugin lets new documents through unchanged, even one that redacts.",
        declared,
      ),
      chapter(["Available"], "Built in, or found in the plugin directory.", available),
    ),
  );
  onGraph((graph) => {
    canWrite = graph.can_write;
    draw();
  }, signal);
  repeat(refresh, (failure) => say(trouble, messageOf(failure)), 2000, signal);
}
