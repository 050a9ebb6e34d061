// Connects the toolbar, the dialogs and the page-wide keys to the explorer.
import { byId, fill, h, inputById } from "#dom.js";

/** @typedef {import("#explorer.js").Explorer} Explorer */

/** @param {string} id */
const openDialog = (id) => /** @type {HTMLDialogElement} */ (byId(id)).showModal();

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

/** @param {Explorer} explorer */
export function connectControls(explorer) {
  const { events } = explorer.program.data;
  const tab = (/** @type {string} */ view, /** @type {number} */ i) =>
    h(
      "button",
      { id: `tab-${view}`, type: "button", role: "tab", title: `Key ${i + 1}`, onclick: () => explorer.setTab(view) },
      explorer.tabs[view].title,
    );
  fill(byId("tabs"), Object.keys(explorer.tabs).map(tab));

  const [event, fold, search, folder] = ["event", "fold", "search", "folder"].map(inputById);
  fill(
    event,
    events.map(({ name }, i) => h("option", { value: i }, name)),
  );
  event.disabled = events.length === 1;
  for (const input of [event, fold])
    input.addEventListener("change", () => explorer.setCosts({ eventIndex: Number(event.value), fold: fold.checked }));

  search.addEventListener("input", () => explorer.find(search.value.trim()));
  search.addEventListener("keydown", (press) => {
    if (!["Enter", "ArrowDown", "Escape"].includes(press.key)) return;
    press.preventDefault();
    if (press.key === "Escape") explorer.find("");
    explorer.focus();
  });
  folder.addEventListener("change", () => {
    explorer.source.pick([...(folder.files ?? [])]);
    folder.value = ""; // so that the same folder can be read again
  });
  byId("hot-path").addEventListener("click", () => explorer.hotPath(false));
  byId("whole-hot-path").addEventListener("click", () => explorer.hotPath(true));
  byId("next-context").addEventListener("click", () => explorer.nextContext(1));
  byId("previous-context").addEventListener("click", () => explorer.nextContext(-1));
  byId("zoom-out").addEventListener("click", () => explorer.zoomTo(explorer.outline.root));
  byId("range").addEventListener("click", () => explorer.setCosts({ range: null }));
  byId("theme").addEventListener("click", switchTheme);
  byId("open-help").addEventListener("click", () => openDialog("help"));
  byId("open-contents").addEventListener("click", () => openDialog("contents"));
  connectKeys(explorer);
  connectSplitter();
}

/** @param {Explorer} explorer */
function connectKeys(explorer) {
  const { events, measured } = explorer.program.data;
  /** @type {Record<string, (() => void) | undefined>} */
  const keys = {
    ...Object.fromEntries(Object.keys(explorer.tabs).map((view, i) => [String(i + 1), () => explorer.setTab(view)])),
    "/": () => inputById("search").select(),
    n: () => explorer.findNext(1),
    N: () => explorer.findNext(-1),
    c: () => explorer.nextContext(1),
    C: () => explorer.nextContext(-1),
    h: () => measured && explorer.hotPath(false),
    H: () => measured && explorer.hotPath(true),
    i: () => explorer.machine.nextHottest(),
    d: () => explorer.machine.nextAtFault(),
    Escape: () => explorer.escape(),
    e: () => explorer.setCosts({ eventIndex: (explorer.costs.eventIndex + 1) % events.length }),
    f: () => explorer.setCosts({ fold: !explorer.costs.fold }),
    s: () => explorer.sortByNext(),
    t: switchTheme,
    "?": () => openDialog("help"),
  };
  document.addEventListener("keydown", (press) => {
    const typing = press.target instanceof Element && press.target.closest("#search, [type=number], dialog");
    if (
      typing ||
      press.defaultPrevented ||
      press.ctrlKey ||
      press.metaKey ||
      press.altKey ||
      !Object.hasOwn(keys, press.key)
    )
      return;
    press.preventDefault();
    keys[press.key]?.();
  });
}

function connectSplitter() {
  const splitter = byId("splitter");
  const main = byId("main");
  /** @param {number} percent of the height, for the upper pane */
  function moveTo(percent) {
    const clamped = Math.max(15, Math.min(85, percent));
    main.style.setProperty("--upper", `${clamped}%`);
    splitter.setAttribute("aria-valuenow", String(Math.round(clamped)));
  }
  splitter.addEventListener("pointerdown", (event) => splitter.setPointerCapture(event.pointerId));
  splitter.addEventListener("pointermove", (event) => {
    const { top, height } = main.getBoundingClientRect();
    if (splitter.hasPointerCapture(event.pointerId)) moveTo((100 * (event.clientY - top)) / height);
  });
  splitter.addEventListener("keydown", (press) => {
    const step = { ArrowUp: -5, ArrowDown: 5 }[press.key];
    if (step) moveTo((100 * byId("upper").offsetHeight) / main.offsetHeight + step);
  });
}
