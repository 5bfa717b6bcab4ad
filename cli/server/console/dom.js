// Builds elements. A string always becomes a text node, so nothing that users wrote is markup.

/** @typedef {Node | string | false | null | undefined} Child */
/**
 * @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>}
 *     Attributes
 */

/**
 * An attribute that is a function listens to the event of its name. One that is false is left out.
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value !== undefined) element.setAttribute(name, String(value));
  }
  fill(element, ...children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {Element} element @param {Child[]} children */
export function fill(element, ...children) {
  element.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
}

/**
 * The same, but children that would look the same stay, with the focus and the selection in them.
 * @param {Element} element
 * @param {Child[]} children
 */
export function refill(element, ...children) {
  const fresh = [...html("div", {}, ...children).childNodes];
  const old = [...element.childNodes];
  fresh.forEach((node, index) => {
    if (index >= old.length) element.append(node);
    else if (!old[index].isEqualNode(node)) old[index].replaceWith(node);
  });
  for (const node of old.slice(fresh.length)) node.remove();
}

/**
 * Shows the text, or hides the element if there is none.
 * @param {HTMLElement} element
 * @param {string} text
 */
export function say(element, text) {
  refill(element, text);
  element.hidden = text === "";
}

/** A place to `say` what has gone wrong. */
export function alertBox() {
  return html("p", { class: "notice bad", role: "alert", hidden: true });
}

/**
 * A titled part of a page, with a line on what it holds.
 * @param {Child[]} title
 * @param {string} meaning
 * @param {HTMLElement} content
 */
export function chapter(title, meaning, content) {
  const heading = html("h2", {}, ...title);
  return html("section", {}, heading, html("p", { class: "muted" }, meaning), content);
}

/**
 * An element of index.html.
 * @param {string} selector
 */
export function find(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/** @param {string} page @param {string} subject */
export function addressOf(page, subject) {
  return `#/${page}/${encodeURIComponent(subject)}`;
}

/**
 * What stands where there is nothing to show.
 * @param {string} title
 * @param {string} advice
 * @param {string} [example]
 */
export function emptyState(title, advice, example) {
  return html(
    "div",
    { class: "empty" },
    html("h2", {}, title),
    html("p", {}, advice),
    example && html("pre", {}, example),
  );
}
