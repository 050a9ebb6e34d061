// The columns of each view's table.
import { change, cost, identity, name, vectorChip } from "#cells.js";
import { h } from "#dom.js";
import { amount, count, place } from "#format.js";

/** @typedef {import("#costs.js").Costs} Costs */
/** @typedef {import("#rows.js").Row} Row */

/**
 * @typedef {object} Column
 * @property {string} id
 * @property {string} title
 * @property {string} [hint]
 * @property {string} width a grid track
 * @property {boolean} [numeric] it is set right, and sorts from the largest down
 * @property {(row: Row) => number | string} value to sort by
 * @property {(row: Row) => import("#dom.js").Child} [cell] the value, if this is left out
 */

/**
 * Returns a view's columns, and the one that it is first sorted by.
 * @param {string} view
 * @param {Costs} costs
 * @returns {{columns: Column[], first: string}}
 */
export function columnsOf(view, costs) {
  const { where, inside, vector, versions, instructions, loops } = staticColumns(costs);
  /** @type {Column} */
  const scope = {
    id: "name",
    title: { loops: "Loop", "bottom-up": "Hot spot, then its callers" }[view] ?? "Scope",
    width: "minmax(14rem, 3fr)",
    value: (row) => identity(costs, row).title,
    cell: (row) => name(costs, row),
  };
  if (!costs.program.data.measured) {
    if (view === "loops") return { columns: [scope, inside, instructions, vector, versions], first: "instructions" };
    // Scopes are numbered by procedure, and then in source order.
    return { columns: [{ ...scope, value: (row) => row.scope }, where, loops, vector, versions], first: "name" };
  }
  const total = costColumns(costs, "total", "Inclusive", "With all that it holds and calls");
  const self = costColumns(costs, "self", "Own", "Without calls; for a loop, without its inner loops too");
  if (view === "loops") return { columns: [scope, inside, ...self, total[0], vector, versions], first: "self" };
  if (view === "bottom-up") return { columns: [scope, where, ...self], first: "self" };
  return { columns: [scope, where, ...total, ...self], first: view === "flat" ? "self" : "total" };
}

/**
 * A cost and, with a base run, its change.
 * @param {Costs} costs
 * @param {"total" | "self"} id
 * @param {string} title
 * @param {string} hint
 * @returns {Column[]}
 */
function costColumns(costs, id, title, hint) {
  const base = id === "total" ? "baseTotal" : "baseSelf";
  /** @type {Column} */
  const now = {
    id,
    title,
    hint,
    width: "12rem",
    numeric: true,
    value: (row) => row[id],
    cell: (row) => cost(costs, row[id]),
  };
  if (!costs.base) return [now];
  return [
    now,
    {
      id: `${id}-change`,
      title: `Δ ${title}`,
      hint: "This run less the base run",
      width: "9.5rem",
      numeric: true,
      value: (row) => row[id] - row[base],
      cell: (row) => change(costs, row[id], row[base]),
    },
  ];
}

/**
 * @param {Costs} costs
 * @returns {Record<string, Column>}
 */
function staticColumns(costs) {
  const { program } = costs;
  const scopeOf = (/** @type {Row} */ row) => program.scope(row.shownAs ? 0 : row.scope);
  const sizeOf = (/** @type {Row} */ row) =>
    scopeOf(row).versions.reduce((sum, version) => sum + (version.size ?? 0), 0);
  return {
    where: { id: "place", title: "Place", width: "minmax(8rem, 1.3fr)", value: (row) => whereIs(costs, row) },
    inside: { id: "in", title: "In", width: "minmax(8rem, 2.2fr)", value: (row) => functionsAround(program, row) },
    vector: {
      id: "vector",
      title: "Vector width",
      hint: "Of the widest version",
      width: "8.5rem",
      value: (row) => scopeOf(row).vector,
      cell: (row) => vectorChip(scopeOf(row).vector),
    },
    versions: {
      id: "versions",
      title: "Versions",
      hint: "The machine loops that the compiler made of it",
      width: "minmax(6rem, 1fr)",
      value: (row) => -scopeOf(row).versions.length,
      cell: (row) => describeVersions(scopeOf(row).versions),
    },
    instructions: {
      id: "instructions",
      title: "Instructions",
      hint: "A static count over all versions, without inner loops",
      width: "7.5rem",
      numeric: true,
      value: sizeOf,
      cell: (row) => sizeOf(row) > 0 && amount(sizeOf(row), "count"),
    },
    loops: { id: "loops", title: "Loops", width: "5.5rem", numeric: true, value: (row) => row.total },
  };
}

/**
 * @param {Costs} costs
 * @param {Row} row
 */
function whereIs({ program, hidden }, row) {
  if (row.shownAs) return "";
  const scope = program.scope(row.scope);
  if (row.origins && scope.kind === "loop") return `in ${functionsAround(program, row)}`;
  if (scope.kind === "inline" && !row.origins) return scope.call.file && `inlined at ${place(scope.call)}`;
  if (scope.kind === "line") return "";
  if (scope.kind === "loop") {
    // Only the first of the folded calls tells the loops of one library line apart.
    let first = row.nodes[0];
    while (hidden[program.parent[first]]) first = program.parent[first];
    const call = program.scope(program.data.nodes.scope[first]);
    return call.kind === "inline" ? `through ${place(call.call)}, ${call.title}` : "";
  }
  if (row.site) return `called at ${place(program.scope(row.site))}`;
  return [place(scope), scope.module].filter(Boolean).join(" · ");
}

/**
 * Names the procedure around a loop, and the innermost function inlined between the two: the user's, if any.
 * @param {import("#program.js").Program} program
 * @param {Row} row
 */
function functionsAround(program, row) {
  const chain = program.around(row.scope);
  if (row.shownAs || chain.length === 1) return "";
  const calls = chain.filter((scope) => scope.kind === "inline");
  const inlined = calls.find((scope) => !program.data.scopes.library[scope.id]) ?? calls[0];
  return [chain.at(-1)?.title, inlined?.title].filter(Boolean).join(" › ");
}

/** @param {import("#data.js").Version[]} versions */
function describeVersions(versions) {
  if (versions.length === 0) return "";
  const roles = [...new Set(versions.map((version) => version.role))].filter(Boolean).sort().reverse().join(", ");
  return h(
    "span",
    { title: `${count(versions.length, "machine loop")} ${roles}` },
    `${versions.length} `,
    h("span", { class: "label" }, roles),
  );
}

/**
 * @param {Column} column
 * @param {boolean} reversed
 * @returns {(a: Row, b: Row) => number}
 */
export function orderBy(column, reversed) {
  const isRest = (/** @type {Row} */ row) => row.shownAs?.kind === "remainder";
  const { compare } = new Intl.Collator("en", { numeric: true });
  const sign = Boolean(column.numeric) === reversed ? 1 : -1;
  return (left, right) => {
    const [a, b] = [column.value(left), column.value(right)];
    const order = typeof a === "string" ? compare(a, String(b)) : a - Number(b);
    return (
      Number(isRest(left)) - Number(isRest(right)) ||
      sign * order ||
      right.total - left.total ||
      left.scope - right.scope
    );
  };
}
