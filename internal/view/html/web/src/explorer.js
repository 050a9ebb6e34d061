// Holds what the reader has chosen, and keeps the panes in step with it.
import { columnsOf, orderBy } from "#columns.js";
import { Costs } from "#costs.js";
import { showDetails } from "#details.js";
import { byId, inputById } from "#dom.js";
import { Flame } from "#flame.js";
import { count } from "#format.js";
import { writeFragment } from "#fragment.js";
import { showMachineCode } from "#machine.js";
import { Outline, pathTo } from "#outline.js";
import { groupBy } from "#rows.js";
import { Search } from "#search.js";
import { SourcePane } from "#source.js";
import { showSummary } from "#summary.js";
import { Table } from "#table.js";
import { bottomUp, flat, hotLoops, topDown } from "#views.js";

/** @typedef {import("#rows.js").Row} Row */

/** @type {Record<string, (costs: Costs) => import("#rows.js").View>} */
const arrangements = { loops: hotLoops, "top-down": topDown, "bottom-up": bottomUp, flat, flame: topDown };

const keysTo = (/** @type {Row} */ row) => pathTo(row).map((step) => step.key);

export class Explorer {
  view = "loops";
  fold = true;
  /** @type {Map<unknown, Outline>} by arrangement */
  #outlines = new Map();
  /** @type {Map<string, {id: string, reversed: boolean}>} by view */
  #sorts = new Map();
  /** @type {Search | null} */
  #search = null;
  #found = { nodes: /** @type {number[]} */ ([]), folded: 0, at: -1 };

  /**
   * @param {import("#program.js").Program} program
   * @param {import("#files.js").Files} files
   */
  constructor(program, files) {
    this.program = program;
    this.files = files;
    this.views = program.data.measured ? Object.keys(arrangements) : ["loops", "top-down"];
    this.costs = new Costs(program, 0, this.fold);
    this.layout = columnsOf(this.view, this.costs);
    this.selected = this.zoom = this.outline.root;
    const select = (/** @type {Row} */ row) => this.select(row);
    this.table = new Table(this.#tableState, {
      select,
      sortBy: (id) => this.sortBy(id),
      enter: () => this.setView("top-down"),
    });
    this.flame = new Flame(this.#flameState, { select, zoom: (row) => this.zoomTo(row) });
    this.source = new SourcePane(files, {
      selectNode: (node) => this.selectNode(node),
      pickFolder: () => byId("folder").click(),
    });
  }

  get outline() {
    const arrange = arrangements[this.view];
    const outline = this.#outlines.get(arrange) ?? new Outline(arrange(this.costs));
    this.#outlines.set(arrange, outline);
    return outline;
  }

  get #sort() {
    const sort = this.#sorts.get(this.view) ?? { id: this.layout.first, reversed: false };
    this.#sorts.set(this.view, sort);
    return sort;
  }

  get #matches() {
    const search = this.#search;
    if (!search) return null;
    return (/** @type {Row} */ row) =>
      this.view === "loops" ? search.matchesListed(row) : !row.shownAs && search.matches(row.scope);
  }

  /** @returns {import("#table.js").TableState} */
  get #tableState() {
    const { outline, selected, layout } = this;
    const isList = this.view === "loops";
    const whenEmpty =
      isList && this.#search
        ? "No loop matches."
        : this.program.data.measured
          ? "This event has no cost here."
          : "There are no loops.";
    return { outline, selected, columns: layout.columns, sort: this.#sort, isList, matches: this.#matches, whenEmpty };
  }

  /** @returns {import("#flame.js").FlameState} */
  get #flameState() {
    return {
      costs: this.costs,
      outline: this.outline,
      zoom: this.zoom,
      selected: this.selected,
      matches: this.#matches,
    };
  }

  /** @param {import("#fragment.js").Position} position */
  restore({ view, event, fold, sort, query, selected, zoom }) {
    this.view = this.views.includes(view) ? view : "loops";
    this.#recount(
      Math.max(
        0,
        this.program.data.events.findIndex(({ name }) => name === event),
      ),
      fold,
    );
    const id = sort.replace(/^-/, "");
    if (this.layout.columns.some((column) => column.id === id))
      this.#sorts.set(this.view, { id, reversed: id !== sort });
    inputById("search").value = query;
    this.#search = query ? new Search(this.program, query) : null;
    this.#arrange();
    this.zoom = this.outline.follow(zoom);
    this.#show(this.outline.follow(selected));
  }

  /** @param {string} view */
  setView(view) {
    const node = this.costs.heaviest(this.selected.nodes);
    const sameRows = arrangements[view] === arrangements[this.view];
    this.view = view;
    this.#arrange();
    this.#show(sameRows ? this.selected : this.#rowOf(node));
    this.focus();
  }

  /**
   * @param {number} eventIndex
   * @param {boolean} fold
   */
  setCosts(eventIndex, fold) {
    const keys = keysTo(this.selected);
    const node = this.costs.heaviest(this.selected.nodes);
    this.#recount(eventIndex, fold);
    this.#arrange();
    const row = this.outline.follow(keys);
    this.#show(row.depth + 1 === keys.length ? row : this.#rowOf(node));
  }

  /** @param {string} id a column; the same one again reverses the order */
  sortBy(id) {
    this.#sorts.set(this.view, { id, reversed: this.#sort.id === id && !this.#sort.reversed });
    this.#arrange();
    this.#show(this.selected);
  }

  sortByNext() {
    const { columns } = this.layout;
    this.sortBy(columns[(columns.findIndex(({ id }) => id === this.#sort.id) + 1) % columns.length].id);
  }

  /** @param {Row} row */
  zoomTo(row) {
    this.zoom = row;
    this.flame.show(this.#flameState);
    this.#remember();
  }

  /** Follows the hot path from the selection, or from the top if that leads nowhere. */
  hotPath() {
    const fromTop = this.view === "loops";
    if (fromTop) this.setView("top-down");
    const { outline, program, costs, selected } = this;
    // Time in runtimes does not steer it, or it would end in a barrier.
    const cost = (/** @type {Row} */ row) =>
      row.origins ? row.self : program.outermost(row.nodes).reduce((sum, node) => sum + costs.work(node), 0);
    const end = outline.hotPath(selected, cost);
    this.#show(fromTop || end === selected ? outline.hotPath(outline.root, cost) : end);
    this.focus();
  }

  /** @param {string} query */
  find(query) {
    this.#search = query ? new Search(this.program, query) : null;
    this.#arrange();
    if (this.#search) this.findNext(1);
    else this.#show(this.selected);
  }

  /** @param {1 | -1} step */
  findNext(step) {
    const found = this.#found;
    const total = found.nodes.length;
    if (total > 0) found.at = (Math.max(found.at, -step) + step + total) % total;
    this.#show(total > 0 ? this.#rowOf(found.nodes[found.at]) : this.selected);
  }

  /** @param {number} node */
  selectNode(node) {
    if (this.view === "loops" && this.program.kinds[node] !== "loop") this.setView("top-down");
    this.#show(this.#rowOf(node));
  }

  /** @param {Row} row one that is on show */
  select(row) {
    this.selected = row;
    (this.view === "flame" ? this.flame : this.table).select(row);
    this.showSelection();
  }

  showSelection() {
    const { costs, selected } = this;
    const scope = this.program.scope(selected.scope);
    this.source.show(costs, scope);
    showMachineCode(costs, scope, this.files.embedded !== null);
    showDetails(costs, selected);
    this.#remember();
  }

  focus() {
    byId(this.view === "flame" ? "flame" : "table").focus();
  }

  /** @param {number} node */
  #rowOf(node) {
    return this.outline.follow(node ? this.outline.view.route(node) : []);
  }

  /**
   * @param {number} eventIndex
   * @param {boolean} fold
   */
  #recount(eventIndex, fold) {
    if (eventIndex !== this.costs.eventIndex || fold !== this.fold)
      this.costs = new Costs(this.program, eventIndex, fold);
    this.fold = fold;
    this.#outlines.clear();
    this.layout = columnsOf(this.view, this.costs);
    this.zoom = this.outline.root;
    showSummary(this.costs);
  }

  /** Orders the view's rows, and finds what the search matches among them. */
  #arrange() {
    this.layout = columnsOf(this.view, this.costs);
    const { id, reversed } = this.#sort;
    const { outline, costs } = this;
    outline.sort(orderBy(this.layout.columns.find((column) => column.id === id) ?? this.layout.columns[0], reversed));
    const found = this.#search?.find(costs, arrangements[this.view] !== topDown) ?? { nodes: [], folded: 0 };
    if (this.#matches && this.view === "loops") {
      const rows = outline.children(outline.root).filter(this.#matches);
      Object.assign(found, { nodes: rows.map((row) => costs.heaviest(row.nodes)), folded: 0 });
    } else if (this.view === "bottom-up") {
      const byRow = groupBy(found.nodes, (node) => outline.view.route(node)[0]);
      const spots = outline.children(outline.root).filter((row) => this.#matches?.(row));
      found.nodes = spots.flatMap((row) => byRow.get(row.key)?.[0] ?? []);
    }
    this.#found = { ...found, at: -1 };
  }

  /** @param {Row} row the root stands for no choice, and gives the first row or the first loop */
  #show(row) {
    const { outline, view } = this;
    const first = () =>
      outline.children(row).find((top) => view !== "loops" || this.program.scope(top.scope).kind === "loop");
    this.selected = row === outline.root && view !== "flame" ? (first() ?? outline.children(row)[0] ?? row) : row;
    document.body.dataset.view = view;
    for (const tab of byId("tabs").children) tab.setAttribute("aria-selected", String(tab.id === `tab-${view}`));
    inputById("fold").checked = this.fold;
    inputById("event").value = String(this.costs.eventIndex);
    byId("found").textContent = this.#search ? describeFound(this.#found) : "";
    if (view === "flame") {
      if (!pathTo(this.selected).includes(this.zoom)) this.zoom = outline.root;
      this.flame.show(this.#flameState);
    } else {
      this.table.show(this.#tableState);
    }
    this.showSelection();
  }

  #remember() {
    const { id, reversed } = this.#sort;
    writeFragment({
      view: this.view,
      event: this.costs.eventIndex > 0 ? this.costs.event.name : "",
      fold: this.fold,
      sort: reversed ? `-${id}` : id === this.layout.first ? "" : id,
      query: this.#search?.query ?? "",
      selected: keysTo(this.selected),
      zoom: this.view === "flame" ? keysTo(this.zoom) : [],
    });
  }
}

/** @param {{nodes: number[], folded: number, at: number}} found */
function describeFound({ nodes, folded, at }) {
  const shown = at >= 0 ? `${at + 1} of ${nodes.length}` : count(nodes.length, "result");
  return folded > 0 ? `${shown}, ${folded} folded` : shown;
}
