// Makes elements. Every string becomes a text node, so users' text stays text.

import { go, hrefFor } from "#page/address.js";

/** @typedef {Record<string, string | number | null | ((event: any) => void)>} Attributes */

/** @param {Content} content @returns {(Node | string)[]} */
export function nodes(content) {
  if (Array.isArray(content)) return content.flatMap(nodes);
  return content ? [content] : [];
}

/** @template {Element} E @param {E} target @param {Attributes} attributes @param {Content} content */
function fill(target, attributes, content) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") target.addEventListener(name, value);
    else if (value !== null) target.setAttribute(name, String(value));
  }
  for (const node of nodes(content)) target.append(node);
  return target;
}

/**
 * An attribute whose value is a function is a listener for the event of that name.
 * @template {keyof HTMLElementTagNameMap} Tag @param {Tag} tag @param {Attributes} attributes @param {Content[]} content
 */
export const element = (tag, attributes = {}, ...content) => fill(document.createElement(tag), attributes, content);

/** @param {string} tag @param {Attributes} attributes @param {Content[]} content */
export const svg = (tag, attributes = {}, ...content) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, content);

/** @param {Element} parent @param {Content} content */
export function replace(parent, content) {
  parent.replaceChildren();
  fill(parent, {}, content);
}

/** @param {Changes} changes @param {Content} content @param {Attributes} attributes @returns {HTMLAnchorElement} */
export function link(changes, content, attributes = {}) {
  const click = (/** @type {MouseEvent} */ event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changes);
  };
  // The rest of the address may have changed by the time that the link is copied or opened elsewhere.
  const renew = () => anchor.setAttribute("href", hrefFor(changes));
  const anchor = element(
    "a",
    { href: hrefFor(changes), click, pointerenter: renew, focus: renew, ...attributes },
    content,
  );
  return anchor;
}

/** @param {Content} content @param {() => void} click @param {Attributes} attributes */
export const button = (content, click, attributes = {}) =>
  element("button", { type: "button", click, ...attributes }, content);

/** @param {string} title @param {Content[]} content */
export const section = (title, ...content) => element("section", {}, element("h2", {}, title), content);

/** A sentence that explains. @param {Content[]} content */
export const hint = (...content) => element("p", { class: "hint" }, content);

/** A sentence on what is missing or wrong. @param {Content[]} content */
export const warning = (...content) => element("p", { class: "warning" }, content);

/** @param {{label: string, value: string, more?: Content}[]} figures */
export function tiles(figures) {
  const tile = (/** @type {(typeof figures)[0]} */ { label, value, more }) =>
    element("div", {}, element("dt", {}, label), element("dd", {}, element("b", {}, value), element("span", {}, more)));
  return element("dl", { class: "tiles" }, figures.map(tile));
}

/** @param {Record<string, string>} entries the words for each class of swatch */
export function legend(entries) {
  const entry = (/** @type {string[]} */ [kind, words]) =>
    element("li", {}, element("i", { class: `swatch ${kind}` }), words);
  return element("ul", { class: "legend", "aria-label": "Legend" }, Object.entries(entries).map(entry));
}

/** @param {number} share of 1 */
export const asLength = (share) => `${(100 * Math.max(0, Math.min(1, share))).toFixed(3)}%`;
