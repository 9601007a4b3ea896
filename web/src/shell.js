// What surrounds the views: the title, the tabs, the theme and printing.

import { get, go, watch } from "#page/address.js";
import { drawAll } from "#page/charts/chart.js";
import { hideTooltip, tooltip } from "#page/charts/tooltip.js";
import { button, element, link, replace } from "#page/dom.js";

const [prefersDark, isOnPaper] = [matchMedia("(prefers-color-scheme: dark)"), matchMedia("print")];
const root = document.documentElement;

/** What tells a control from others, as far as it lasts through a new rendering. @param {Element} control */
const nameOf = (control) =>
  `${control.closest("[data-table]")?.getAttribute("data-table")} ${control.getAttribute("aria-label") ?? control.textContent}`;

/** Renders anew, and gives the focus to the control that stands for the one that had it. @param {() => void} render @param {HTMLElement} fallback */
function keepingFocus(render, fallback) {
  const focused = document.activeElement;
  const alike = () =>
    [...document.querySelectorAll("a, button, input, canvas, pre")].filter(
      (control) => focused && nameOf(control) === nameOf(focused),
    );
  const index = focused ? alike().indexOf(focused) : -1;
  render();
  if (index >= 0) /** @type {HTMLElement} */ (alike()[index] ?? fallback).focus({ preventScroll: true });
}

/**
 * @template Data
 * @param {object} page
 * @param {string} page.title
 * @param {string} page.subtitle
 * @param {Data} page.data
 * @param {View<Data>[]} page.views the first is shown at the start, and is printed with all others
 * @param {() => Content} [page.choice] what stands under the tabs
 * @param {() => Content} [page.above] what stands above every view
 * @param {() => void} [page.rendered]
 */
export function start({ title, subtitle, data, views: offered, choice, above, rendered }) {
  const views = offered.filter((view) => view.exists(data));
  const [tabs, main] = [element("nav", { "aria-label": "Views" }), element("main", { tabindex: -1 })];
  const isDark = () => (get("theme") ?? (prefersDark.matches ? "dark" : "light")) === "dark";
  const theme = button("", () => go({ theme: isDark() ? "light" : "dark" }), {
    "aria-label": "Switch between the light and the dark theme",
  });
  const heading = element("div", {}, element("h1", {}, title), element("p", {}, subtitle));
  document.body.append(element("header", {}, heading, theme), tabs, main, tooltip);
  let [shown, width] = [{ view: views[0], line: get("line") }, root.clientWidth];

  function fill() {
    const current = views.find((view) => view.id === get("view")) ?? views[0];
    const isPrinted = root.classList.contains("printing");
    root.dataset.theme = isDark() && !isPrinted ? "dark" : "light";
    theme.textContent = isDark() ? "Light" : "Dark";
    const tab = (/** @type {View<Data>} */ view) =>
      link({ view: view.id }, view.title, { "aria-current": view === current ? "page" : null });
    replace(tabs, [views.length > 1 && element("div", { class: "tabs" }, views.map(tab)), choice?.()]);
    const [content, scrolled] = [
      (isPrinted && current === views[0] ? views : [current]).map((view) => view.render(data)),
      scrollY,
    ];
    replace(main, [above?.(), content]);
    hideTooltip();
    drawAll();
    rendered?.();
    const opensSource = get("line") !== shown.line && main.querySelector("mark");
    scrollTo(0, current !== shown.view || opensSource ? 0 : scrolled);
    shown = { view: current, line: get("line") };
  }

  const render = () => keepingFocus(fill, main);

  /** @param {boolean} isPrinted */
  function renderFor(isPrinted) {
    if (root.classList.contains("printing") === isPrinted) return;
    root.classList.toggle("printing", isPrinted);
    render();
  }

  watch(render);
  prefersDark.addEventListener("change", render);
  isOnPaper.addEventListener("change", () => renderFor(isOnPaper.matches));
  addEventListener("beforeprint", () => renderFor(true));
  addEventListener("afterprint", () => renderFor(isOnPaper.matches));
  addEventListener("resize", () => {
    if (root.clientWidth !== width) drawAll();
    width = root.clientWidth;
  });
  root.classList.toggle("printing", isOnPaper.matches);
  render();
}
