// Reads a page from within, which takes one round trip where real keys would take thousands.
const find = (selector) => document.querySelector(selector);
const value = (selector) => Number(find(selector)?.dataset.value ?? 0);
const table = find("#table");

async function press(key) {
  table.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true, cancelable: true }));
  await null; // the source pane draws in a microtask
  await null;
}

function rows() {
  const found = [];
  const start = table.scrollTop;
  const scroll = (top) => {
    table.scrollTop = top;
    table.dispatchEvent(new Event("scroll"));
  };
  for (let top = 0; top <= table.scrollHeight; top += table.clientHeight) {
    scroll(top);
    for (const row of table.querySelectorAll(".row")) {
      const cells = (selector, read) =>
        Object.fromEntries(
          Array.from(row.querySelectorAll(selector), (e) => [e.closest("[data-column]").dataset.column, read(e)]),
        );
      found[row.ariaRowIndex - 2] = {
        depth: row.ariaLevel - 1,
        kind: row.querySelector(".mark").ariaLabel,
        name: row.querySelector(".title").textContent,
        text: cells("[data-column]", (e) => [...e.querySelectorAll(".amount, .share, .interval")].map((part) => part.textContent).join("|") || e.textContent),
        values: cells("[data-value]", (e) => Number(e.dataset.value)),
      };
    }
  }
  scroll(start);
  return found;
}

// From the last row up, as opening a row moves those below it.
async function allRows() {
  await press("End");
  for (let left = rows().length; left > 0; left--) {
    await press("*");
    await press("ArrowUp");
  }
  return rows();
}

async function selection() {
  const cost = (series) => {
    const figure = (name) => value(`[data-series=${series}] [data-figure=${name}]`);
    return { value: value(`#${series}`), min: figure("min"), mean: figure("mean"), max: figure("max") };
  };
  const found = {
    view: document.body.dataset.view,
    title: find("#details-body .subject").textContent,
    own: cost("own"),
    inclusive: cost("inclusive"),
    contexts: Number(find("#context-number")?.textContent.split(" ")[2] ?? 1),
    rowsOwn: 0,
    beside: [2, 1].map((n) => value(`#source-lines .selected .line-cost:nth-child(${n})`)),
  };
  // The flame graph has no own costs, and a line's rows may be the calls that it makes.
  if (found.view === "flame" || !found.title.startsWith("loop")) return found;
  for (let i = 0; i < found.contexts; i++) {
    found.rowsOwn += value(".row.selected [data-column=self] [data-value]");
    await press("c");
  }
  return found;
}

async function inEveryView() {
  const found = [];
  for (const key of "23451") {
    await press(key);
    found.push(await selection());
  }
  return found;
}

async function everyLoop() {
  await press("1");
  await press("Home");
  const found = [];
  for (const { kind } of rows()) {
    if (kind === "loop") found.push(await inEveryView());
    await press("ArrowDown");
  }
  return found;
}

function clickLine(line) {
  find(`#line-${line} code`).click();
  return inEveryView();
}
