// What is said of the whole run: the page's header, its notes, and the answer above the list of loops.
import { change } from "#cells.js";
import { byId, fill, h } from "#dom.js";
import { amount, count, percent } from "#format.js";
import { keyOfRow } from "#subjects.js";
import { rangeText } from "#timeline.js";

/** @typedef {import("#costs.js").Costs} Costs */

/**
 * @param {Costs} costs
 * @param {(key: string) => void} select
 */
export function showSummary(costs, select) {
  const { measured, members, baseTitle, scopes, strings } = costs.program.data;
  const { event, total, run, base } = costs;
  const whole = costs.sum("total", [0]);
  const procedures = () => scopes.kind.filter((kind) => strings[kind] === "procedure").length;
  const figures = measured
    ? [
        h("b", { id: "total", "data-value": run.total[0] }, amount(run.total[0], event.unit)),
        base && h("span", {}, change(costs, costs.figures(whole, whole), "total"), ` against ${baseTitle}`),
        event.samples > 0 && count(costs.samples, "sample"),
        members.names.length > 1 && count(members.names.length, members.kind),
      ]
    : [count(total, "loop"), count(procedures(), "procedure"), "no profile"];
  fill(
    byId("summary"),
    figures.map((figure) => figure && h("span", {}, figure)),
  );
  document.body.classList.toggle("compared", base !== null);
  byId("range").hidden = !costs.range;
  fill(byId("range"), [h("code", {}, `--time ${rangeText(costs)}`), baseTitle && ", without the base", " ✕"]);
  if (base && costs.eventIndex === 0 && total > 0) fill(byId("answer"), clearChanges(costs, select));
  else fill(byId("answer"), measured && total > 0 ? answer(costs) : []);
}

/**
 * A comparison leads with the changes that are clear, as its text does.
 * @param {Costs} costs
 * @param {(key: string) => void} select
 */
function clearChanges(costs, select) {
  const { program } = costs;
  const { changed } = program.data;
  const buttons = changed.map((row) => {
    const key = keyOfRow(program, row);
    return h(
      "button",
      { type: "button", disabled: !key, onclick: () => select(key) },
      `${row.title || program.scope(row.scope).title} `,
      change(costs, row, "self"),
    );
  });
  const canTell = costs.listed.some(({ selfChange }) => selfChange && selfChange.verdict !== "unknown");
  const none = canTell
    ? "No loop or procedure has clearly changed."
    : "Without sample counts, any change may be noise.";
  return [
    h("p", {}, changed.length > 0 ? h("b", {}, count(changed.length, "clear change")) : none),
    h("div", { id: "changes" }, ...buttons),
  ];
}

/**
 * Splits the total among loops, other code, runtimes, and what has no place.
 * @param {Costs} costs
 */
function answer({ event, total, program, listed }) {
  const rows = program.data.listed.map((row, index) => ({ ...row, self: listed[index].self }));
  const sumOf = (/** @type {string} */ kind) => rows.reduce((sum, row) => sum + (row.kind === kind ? row.self : 0), 0);
  const titles = {
    loop: "in loops",
    outside: "outside loops",
    runtime: "in runtimes",
    unknown: "not attributed",
    remainder: "in smaller rows",
  };
  const parts = Object.entries(titles).map(([kind, title]) => ({ kind, title, value: sumOf(kind) }));
  const shown = parts.filter((part) => part.value > total * 1e-9);
  const hottest = rows.filter((row) => row.kind === "loop" && row.self > 0).sort((a, b) => b.self - a.self)[0];
  const what = event.unit.endsWith("seconds") ? "the time" : event.name;
  const loop = hottest && program.scope(hottest.scope);
  return [
    loop
      ? h(
          "p",
          {},
          h("b", {}, percent(hottest.self, total)),
          ` of ${what} is in the `,
          h("b", {}, loop.title),
          loop.label && ` ${loop.label}`,
        )
      : h("p", {}, `None of ${what} lies in a loop's own code.`),
    h(
      "div",
      { class: "split" },
      h(
        "div",
        { class: "stack" },
        ...shown.map(({ kind, value }) => h("i", { class: kind, style: `flex: ${value / total}` })),
      ),
      h(
        "div",
        { class: "legend" },
        ...shown.map(({ kind, title, value }) =>
          h("span", {}, h("i", { class: kind }), `${percent(value, total)} ${title}`),
        ),
      ),
    ),
  ];
}

/**
 * Fills the dialog that says what the page holds, for whoever is about to pass it on.
 * @param {import("#data.js").Data} data
 * @param {import("#data.js").SourceFile[] | null} sources
 */
export function showContents({ notes }, sources) {
  const included = sources?.filter((file) => file.parts) ?? [];
  byId("open-contents").textContent = sources ? `Source from ${count(included.length, "file")}` : "No source inside";
  const inOrder = sources?.toSorted((a, b) => Number(!a.parts) - Number(!b.parts) || a.path.localeCompare(b.path));
  const rows = inOrder?.map(({ path, parts, problem }) =>
    h(
      "tr",
      {},
      h("td", {}, h("code", {}, path)),
      h(
        "td",
        {},
        parts
          ? count(
              parts.reduce((sum, part) => sum + part.lines.length, 0),
              "line",
            )
          : "none",
      ),
      h("td", { class: "label" }, problem),
    ),
  );
  const always = "It holds names of procedures and variables, paths, line numbers, static counts and diagnoses";
  fill(byId("contents-body"), [
    h(
      "p",
      {},
      sources
        ? `${always}, the instructions of loops, and parts of these files:`
        : `${always}, but no source text and no instructions.`,
    ),
    rows && h("table", {}, ...rows),
  ]);
  byId("notes").hidden = notes.length === 0;
  const [first, ...rest] = notes;
  fill(byId("notes"), [
    h("summary", {}, rest.length > 0 && h("b", {}, `${count(notes.length, "note")}: `), first),
    ...notes.map((note) => h("p", {}, note)),
  ]);
}
