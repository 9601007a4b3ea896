// The page's state, which is the part of its address behind the `#`.

let state = new URLSearchParams(location.hash.slice(1));
let onChange = () => {};
let pendingSave = 0;

/** @param {string} key */
export const get = (key) => state.get(key);

/** It is null for what is no number. @param {string} key */
export function getNumber(key) {
  const value = Number.parseFloat(state.get(key) ?? "");
  return Number.isFinite(value) ? value : null;
}

/** What the reader has chosen. It holds in every view. */
export const chosen = () => ({ rank: getNumber("rank"), line: get("line"), region: get("region") });

/** The changes that clear every choice and filter. @returns {Changes} */
export function cleared() {
  const filters = [...state.keys()].filter((key) => key.startsWith("filter:"));
  return Object.fromEntries(["rank", "line", "region", ...filters].map((key) => [key, null]));
}

/** @param {Changes} changes */
function changed(changes) {
  const next = new URLSearchParams(state);
  for (const [key, value] of Object.entries(changes)) {
    if (value === null || value === "") next.delete(key);
    else next.set(key, String(value));
  }
  return next;
}

/** @param {Changes} changes */
export const hrefFor = (changes) => `#${changed(changes)}`;

function save() {
  clearTimeout(pendingSave);
  history.replaceState(null, "", `#${state}`);
}

/** Notes what is shown already, such as a filter. Browsers limit how often that is done. @param {Changes} changes */
export function remember(changes) {
  state = changed(changes);
  clearTimeout(pendingSave);
  pendingSave = window.setTimeout(save, 150);
}

/** Shows another state, from which the browser's Back returns. @param {Changes} changes */
export function go(changes) {
  save();
  state = changed(changes);
  history.pushState(null, "", `#${state}`);
  onChange();
}

/** @param {() => void} render */
export function watch(render) {
  onChange = render;
  addEventListener("popstate", () => {
    clearTimeout(pendingSave);
    state = new URLSearchParams(location.hash.slice(1));
    render();
  });
}
