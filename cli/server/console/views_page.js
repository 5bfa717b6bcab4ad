// A view's rows as they change, a page at a time.

import { Refusal } from "./api.js";
import { addressOf, alertBox, emptyState, fill, html, refill, say } from "./dom.js";
import { parseExact } from "./exact.js";
import { onGraph } from "./figures.js";
import { followView } from "./follow.js";
import { count, short, whole } from "./format.js";
import { columnsOf, grid, scroller } from "./grid.js";

/** @typedef {import("./types.js").Stage} Stage */

const pageSize = 100;

/**
 * What was typed, as a key: its parts in JSON, with or without brackets, or else one text.
 * @param {string} typed
 */
function keyOf(typed) {
  const list = typed.startsWith("[") ? typed : `[${typed}]`;
  try {
    JSON.parse(list);
    return list;
  } catch {
    return JSON.stringify([typed]);
  }
}

class RowsPanel {
  #view;
  #following = new AbortController();
  /**
   * The `after` of each page up to this one, but the first.
   * @type {string[]}
   */
  #trail = [];
  /** @type {import("./follow.js").Page | undefined} */
  #page;
  #isPaused = false;
  #total = html("span", { class: "muted" });
  #position = html("span", { class: "muted" });
  #lamp = html("span", { class: "lamp" });
  #rows = scroller("Rows");
  #trouble = alertBox();
  #key = html("input", {
    type: "search",
    placeholder: "Find a key",
    "aria-label": "Find a key",
    input: () => this.#turn([]),
  });
  #pauser = html("button", { click: () => this.#pause() });
  #previous = html("button", { click: () => this.#turn(this.#trail.slice(0, -1)) }, "Previous");
  #next = html(
    "button",
    { click: () => this.#page?.next && this.#turn([...this.#trail, this.#page.next]) },
    "Next",
  );

  /** @param {string} view @param {AbortSignal} signal */
  constructor(view, signal) {
    this.#view = view;
    this.element = html(
      "section",
      { class: "rows" },
      html(
        "div",
        { class: "toolbar" },
        html("h1", {}, view),
        this.#total,
        this.#lamp,
        this.#key,
        this.#pauser,
      ),
      this.#trouble,
      this.#rows,
      html("div", { class: "toolbar foot" }, this.#position, this.#previous, this.#next),
    );
    signal.addEventListener("abort", () => this.#following.abort());
    // A browser has few connections for all its tabs, so one that is not seen gives up its own.
    document.addEventListener("visibilitychange", () => this.#follow(), { signal });
    this.#follow();
  }

  /** @param {Stage | undefined} stage */
  describe(stage) {
    say(this.#total, stage ? count(stage.rows ?? 0, "row") : "");
    this.#key.hidden = !stage?.key?.length;
  }

  /** @param {string[]} trail */
  #turn(trail) {
    [this.#trail, this.#page, this.#isPaused] = [trail, undefined, false];
    this.#rows.scrollTop = 0;
    this.#follow();
  }

  #pause() {
    this.#isPaused = !this.#isPaused;
    this.#follow();
  }

  #follow() {
    this.#following.abort();
    this.#following = new AbortController();
    say(this.#pauser, this.#isPaused ? "Resume" : "Pause");
    if (this.#isPaused) this.#light("Paused", "");
    if (this.#isPaused || document.hidden) return;
    const [typed, after] = [this.#key.value.trim(), this.#trail.at(-1)];
    /** @type {Record<string, string>} */
    const selection = typed
      ? { key: keyOf(typed) }
      : { limit: String(pageSize), ...(after && { after }) };
    followView(this.#view, selection, {
      show: (page) => this.#show(page),
      fail: (failure) => this.#fail(failure),
      signal: this.#following.signal,
    });
  }

  /** @param {string} text @param {string} mood */
  #light(text, mood) {
    say(this.#lamp, text);
    this.#lamp.className = `lamp ${mood}`;
  }

  /** @param {import("./follow.js").Page} page */
  #show(page) {
    const before = this.#page?.lines;
    this.#page = page;
    this.#light("Live", "good");
    say(this.#trouble, "");
    say(this.#position, `Page ${this.#trail.length + 1}, as of step ${whole(page.step)}`);
    this.#previous.setAttribute("aria-disabled", String(this.#trail.length === 0));
    this.#next.setAttribute("aria-disabled", String(page.next === null));
    if (before?.join("\n") === page.lines.join("\n")) return;
    // A bag has a line for each copy.
    const rows = page.lines.slice(0, 10 * pageSize).map(parseExact);
    const known = new Set(before ?? page.lines);
    fill(
      this.#rows,
      rows.length > 0
        ? grid(columnsOf(rows), rows, (index) => !known.has(page.lines[index]))
        : emptyState("No rows", "They show here as soon as a change makes them."),
      rows.length < page.lines.length &&
        html(
          "p",
          { class: "notice" },
          `${count(page.lines.length - rows.length, "more line")} of this page are not shown.`,
        ),
    );
  }

  /** @param {unknown} failure */
  #fail(failure) {
    if (failure instanceof Refusal && failure.status === 404) {
      this.#page = undefined;
      this.#light("Waiting", "");
      say(this.#trouble, "");
      say(this.#position, "");
      refill(this.#rows, emptyState("Not found", failure.message));
    } else {
      this.#light("Reconnecting", "bad");
      say(this.#trouble, failure instanceof Refusal ? failure.message : "");
    }
  }
}

/**
 * Counts change in place, so a link keeps the focus.
 * @param {HTMLElement} list
 * @param {Stage[]} stages
 * @param {string} current
 */
function listStages(list, stages, current) {
  const names = JSON.stringify(stages.map(({ name }) => name));
  if (list.dataset.names !== names) {
    list.dataset.names = names;
    fill(
      list,
      ...stages.map(({ name, role }) =>
        html(
          "a",
          {
            href: addressOf(role === "view" ? "views" : "sql", name),
            "aria-current": name === current && "page",
          },
          html("span", { class: "name" }, name),
          html("small"),
        ),
      ),
    );
  }
  list
    .querySelectorAll("small")
    .forEach((small, index) => say(small, short(stages[index].rows ?? 0)));
}

/** @param {import("./types.js").Visit} visit */
export function viewsPage({ main, subject, signal }) {
  const [views, tables] = [html("div"), html("div")];
  const holder = html("div", { class: "panel split" });
  const index = html(
    "nav",
    { class: "index", "aria-label": "Views and tables" },
    html("h2", {}, "Views"),
    views,
    html("h2", {}, "Tables"),
    tables,
  );
  const none = emptyState(
    "No views yet",
    "Make one on the SQL page, and its rows show here as they change.",
    "CREATE VIEW by_page AS\n  SELECT page, count(*) AS n FROM visits GROUP BY page",
  );
  /** @type {RowsPanel | undefined} */
  let panel;
  let current = subject;
  fill(main, holder);
  onGraph(({ stages }) => {
    const listed = stages.filter(({ role }) => role === "view");
    current ||= listed[0]?.name ?? "";
    if (!holder.hasChildNodes()) fill(holder, index, none);
    if (current && !panel) none.replaceWith((panel = new RowsPanel(current, signal)).element);
    listStages(views, listed, current);
    listStages(
      tables,
      stages.filter(({ role }) => role === "table"),
      current,
    );
    panel?.describe(listed.find(({ name }) => name === current));
  }, signal);
}
