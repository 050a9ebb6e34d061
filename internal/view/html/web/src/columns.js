// The columns of each view's table.
import { change, cost, direction, identity, name, vectorChip } from "#cells.js";
import { h } from "#dom.js";
import { amount, count, giga, place } from "#format.js";

/** @typedef {import("#costs.js").Costs} Costs */
/** @typedef {import("#rows.js").Row} Row */

/**
 * @typedef {object} Column
 * @property {string} id
 * @property {string} title
 * @property {string} [hint]
 * @property {string} width the least
 * @property {number} [grow] its share of the room that is left
 * @property {boolean} [numeric] it is set right
 * @property {boolean} [isBrief] its changes have no intervals
 * @property {boolean} [largestFirst] as numeric columns are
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
  const { where, inside, vector, versions, instructions, loops } = staticColumns(costs, view);
  /** @type {Column} */
  const scope = {
    id: "name",
    title: { loops: "Loop", "bottom-up": "Loop or function, then its callers" }[view] ?? "Scope",
    width: view === "loops" ? "12rem" : "14rem",
    grow: view === "loops" ? 1.4 : 3,
    value: (row) => identity(costs, row).title,
    cell: (row) => name(costs, row),
  };
  if (!costs.program.data.measured) {
    const listed = [scope, inside, instructions, vector, ...diagnosisColumns(costs), versions];
    if (view === "loops") return { columns: listed, first: "instructions" };
    // Scopes are numbered by procedure, and then in source order.
    return { columns: [{ ...scope, value: (row) => row.scope }, where, loops, vector, versions], first: "name" };
  }
  const total = costColumns(costs, "total", "Inclusive", "With all that it holds and calls", view === "top-down");
  const self = costColumns(
    costs,
    "self",
    "Own",
    "Without calls; for a loop, without its inner loops too",
    view !== "top-down",
  );
  if (view === "loops") {
    const more = costs.base
      ? [codeChangeColumn(costs)]
      : [...savingColumn(costs), vector, ...diagnosisColumns(costs), versions];
    return { columns: [scope, inside, ...self, ...total, ...more], first: "self" };
  }
  if (view === "bottom-up") {
    self[0].hint = "A loop's own cost, or that of a function's code outside loops and inlined calls";
    return { columns: [scope, where, ...self, ...total], first: "self" };
  }
  return { columns: [scope, where, ...total, ...self], first: view === "flat" ? "self" : "total" };
}

/**
 * How a loop's code differs from the base's, or else its vector width.
 * @param {Costs} costs
 * @returns {Column}
 */
function codeChangeColumn({ program }) {
  const matchOf = (/** @type {Row} */ row) => program.data.matches[row.scope];
  return {
    id: "code",
    title: "Code",
    hint: "What the two builds did differently",
    width: "8rem",
    grow: 2.2,
    largestFirst: true,
    value: (row) => (matchOf(row) ? 1 + Number(matchOf(row)?.devectorized) : 0),
    cell(row) {
      const { text, devectorized } = matchOf(row) ?? {};
      return text
        ? h("span", { class: devectorized && "devectorized", title: text }, text)
        : vectorChip(program.scope(row.scope).vector);
    },
  };
}

/**
 * The measured rate and the first finding, if any loop has one.
 * @param {Costs} costs
 * @returns {Column[]}
 */
function diagnosisColumns({ program }) {
  const { diagnoses, strings } = program.data;
  const flops = (/** @type {Row} */ row) => diagnoses[row.scope]?.rate?.flops ?? 0;
  const briefs = (/** @type {Row} */ row) => diagnoses[row.scope]?.findings?.map(({ brief }) => strings[brief]) ?? [];
  /** @type {Column} */
  const rate = {
    id: "flops",
    title: "GFLOP/s",
    hint: "Measured, for each second of one thread's time in the loop",
    width: "6rem",
    numeric: true,
    value: flops,
    cell: (row) => flops(row) > 0 && h("span", { "data-value": flops(row) }, giga(flops(row))),
  };
  /** @type {Column} */
  const finding = {
    id: "finding",
    title: "Finding",
    hint: "Why it may be slow",
    width: "8rem",
    grow: 1.5,
    largestFirst: true,
    value: (row) => briefs(row)[0] ?? "",
    cell(row) {
      const [first, ...more] = briefs(row);
      const rest = more.length > 0 && h("span", { class: "label" }, ` +${more.length}`);
      return h("span", { title: briefs(row).join("\n") }, first, rest);
    },
  };
  const all = Object.values(diagnoses);
  return [...(all.some((one) => one?.rate) ? [rate] : []), ...(all.some((one) => one?.findings) ? [finding] : [])];
}

/**
 * What perfect balance would save, if it would save anything.
 * @param {Costs} costs
 * @returns {Column[]}
 */
function savingColumn({ uneven, event, program }) {
  if (!program.data.listed.some(({ scope }) => uneven[scope])) return [];
  const value = (/** @type {Row} */ row) => (row.depth === 0 && uneven[row.scope]?.saving) || 0;
  return [
    {
      id: "saving",
      title: "Imbalance",
      hint: "What the slowest rank or thread would be spared by perfect balance",
      width: "6.5rem",
      numeric: true,
      value,
      cell: (row) => value(row) > 0 && h("span", { "data-value": value(row) }, amount(value(row), event.unit)),
    },
  ];
}

/**
 * A cost and, with a base run, its change.
 * @param {Costs} costs
 * @param {"total" | "self"} id
 * @param {string} title
 * @param {string} hint
 * @param {boolean} isMain whether the view is about this cost; only then is there room for intervals
 * @returns {Column[]}
 */
function costColumns(costs, id, title, hint, isMain) {
  const base = id === "total" ? "baseTotal" : "baseSelf";
  /** @type {Column} */
  const now = {
    id,
    title,
    hint,
    width: "var(--cost-width)",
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
      hint: "This run less the base run, with its 95% interval. ~ is no clear change",
      width: isMain ? "calc(10.5rem + var(--interval-width))" : "10.5rem",
      isBrief: !isMain,
      numeric: true,
      // The clear losses come first, and the clear gains last.
      value: (row) => (direction(row, id) === "same" ? 0 : row[id] - row[base]),
      cell: (row) => change(costs, row, id),
    },
  ];
}

/**
 * @param {Costs} costs
 * @param {string} view
 * @returns {Record<string, Column>}
 */
function staticColumns(costs, view) {
  const { program } = costs;
  const scopeOf = (/** @type {Row} */ row) => program.scope(row.scope);
  const sizeOf = (/** @type {Row} */ row) =>
    scopeOf(row).versions.reduce((sum, version) => sum + (version.size ?? 0), 0);
  return {
    where: { id: "place", title: "Place", width: "8rem", grow: 1.6, value: (row) => whereIs(costs, row, view) },
    inside: { id: "in", title: "In", width: "7rem", grow: 3, value: (row) => functionsAround(program, row) },
    vector: {
      id: "vector",
      title: "Vector width",
      hint: "Of the costliest version, or else of the widest",
      width: "8.5rem",
      grow: 1.2,
      largestFirst: true,
      value: (row) => vectorBits(scopeOf(row).vector),
      cell: (row) => vectorChip(scopeOf(row).vector),
    },
    versions: {
      id: "versions",
      title: "Versions",
      hint: "The machine loops that the compiler made of it",
      width: "5.5rem",
      grow: 0.7,
      largestFirst: true,
      value: (row) => scopeOf(row).versions.length,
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
 * @param {string} view
 */
function whereIs({ program, hidden }, row, view) {
  if (row.shownAs) return "";
  const scope = program.scope(row.scope);
  if (view === "bottom-up" && scope.kind === "loop") return `in ${functionsAround(program, row)}`;
  if (scope.kind === "inline" && view !== "bottom-up") return scope.call.file && `inlined at ${place(scope.call)}`;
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

/**
 * Orders vector widths: unknown, scalar, and then by bits, with partly vectorized code first.
 * A width that the processor sets is 128 bits or more.
 * @param {string} vector
 */
function vectorBits(vector) {
  if (vector === "" || vector === "scalar") return Number(vector === "scalar");
  return Number(vector.match(/(\d+)-bit/)?.[1] ?? 129) - (vector.includes(",") ? 0.5 : 0);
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
 */
export const isDescending = (column, reversed) => Boolean(column.numeric || column.largestFirst) !== reversed;

/**
 * @param {Column} column
 * @param {boolean} reversed
 * @returns {(a: Row, b: Row) => number}
 */
export function orderBy(column, reversed) {
  const isRest = (/** @type {Row} */ row) => row.shownAs?.kind === "remainder";
  const { compare } = new Intl.Collator("en", { numeric: true });
  const sign = isDescending(column, reversed) ? -1 : 1;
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
