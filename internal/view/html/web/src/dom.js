// Builds elements. Strings only ever become text nodes, so no name can become markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: never) => void)>} Attributes */

/**
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {Attributes} attributes "onNAME" adds a listener; false and undefined are left out
 * @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    else if (value !== false && value !== undefined) element.setAttribute(name, String(value));
  }
  fill(element, children);
  return element;
}

/**
 * Replaces an element's children.
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, children) {
  element.replaceChildren();
  for (const child of children) if (child) element.append(child);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/** @param {string} id */
export const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** @param {string} kind a scope's kind, which names a symbol of page.html */
export function mark(kind) {
  return svg("svg", { class: `mark ${kind}`, role: "img", "aria-label": kind }, svg("use", { href: `#mark-${kind}` }));
}

/**
 * Scrolls one pane, where scrollIntoView would move its ancestors too.
 * @param {HTMLElement} pane
 * @param {HTMLElement} element
 * @param {number} where how far down the pane to put it, if it has to move far
 */
export function reveal(pane, element, where) {
  const top = element.getBoundingClientRect().top - pane.getBoundingClientRect().top;
  const height = element.offsetHeight;
  // A heading may cover the first line.
  const [above, below] = [height - top, top + height - pane.clientHeight];
  if (Math.max(above, below) > 2 * height) pane.scrollTop += top - where * pane.clientHeight;
  else pane.scrollTop += Math.max(0, below) - Math.max(0, above);
}
