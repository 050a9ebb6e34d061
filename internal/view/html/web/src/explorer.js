// Holds what the reader has chosen, and keeps the panes in step with it.
import { columnsOf, orderBy } from "#columns.js";
import { showContexts } from "#contexts.js";
import { Costs } from "#costs.js";
import { showDetails } from "#details.js";
import { byId, inputById } from "#dom.js";
import { Flame, zoomShowing } from "#flame.js";
import { count } from "#format.js";
import { writeFragment } from "#fragment.js";
import { hotNode, hotRow } from "#hotpath.js";
import { MachinePane } from "#machine.js";
import { Outline, pathTo } from "#outline.js";
import { RooflinePane } from "#roofline.js";
import { Search } from "#search.js";
import { Selection } from "#selection.js";
import { SourcePane } from "#source.js";
import { isKey, scopeKey } from "#subjects.js";
import { showSummary } from "#summary.js";
import { Table } from "#table.js";
import { tabsOf, views } from "#tabs.js";
import { rangeBetween, rangeText, TimelinePane } from "#timeline.js";

/** @typedef {import("#rows.js").Row} Row */
/** @typedef {{eventIndex: number, fold: boolean, range: import("#data.js").Range | null}} Counting */

const keysTo = (/** @type {Row} */ row) => pathTo(row).map((step) => step.key);

export class Explorer {
  tab = "loops";
  /** @type {Map<string, Outline>} by view */
  #outlines = new Map();
  /** @type {Map<string, {id: string, reversed: boolean}>} by view */
  #sorts = new Map();
  /** @type {Search | null} */
  #search = null;
  #found = { results: /** @type {import("#search.js").Result[]} */ ([]), folded: 0, at: -1 };
  /** What was selected when the search began. A query that finds nothing returns to it. */
  #beforeSearch = { key: "", node: 0 };
  /** The tab that the URL last had. */
  #remembered = "";

  /**
   * @param {import("#program.js").Program} program
   * @param {import("#files.js").Files} files
   */
  constructor(program, files) {
    this.program = program;
    this.tabs = tabsOf(program.data);
    this.costs = new Costs(program, 0, true, null);
    this.layout = columnsOf(this.view, this.costs);
    this.zoom = this.outline.root;
    this.selection = this.#atRow(this.outline.root);
    const select = (/** @type {Row} */ row) => this.selectRow(row);
    this.table = new Table(this.#tableState, {
      select,
      sortBy: (id) => this.sortBy(id),
      enter: () => this.setTab("top-down"),
    });
    this.flame = new Flame(this.#flameState, { select, zoom: (row) => this.zoomTo(row) });
    this.source = new SourcePane(files, (key) => this.selectSubject(key));
    this.machine = new MachinePane(files.embedded !== null);
    const { timeline, roofline } = program.data;
    this.roofline = roofline && new RooflinePane(roofline, (key) => this.selectSubject(key));
    this.timeline =
      timeline &&
      new TimelinePane(program, timeline, {
        select: (key) => this.selectSubject(key),
        setRange: (range) => this.setCosts({ range }),
      });
  }

  get view() {
    return this.tabs[this.tab].view;
  }

  get outline() {
    const { costs, view } = this;
    const outline = this.#outlines.get(view) ?? new Outline(costs, views[view](costs));
    this.#outlines.set(view, outline);
    return outline;
  }

  get #sort() {
    const sort = this.#sorts.get(this.view) ?? { id: this.layout.first, reversed: false };
    this.#sorts.set(this.view, sort);
    return sort;
  }

  /** Whether the view's top rows are loops, with the functions around them beside them. */
  get #listsLoops() {
    return this.view === "loops" || this.view === "bottom-up";
  }

  get #matches() {
    const search = this.#search;
    if (search && this.view === "loops") {
      const keys = new Set(this.#found.results.map(({ key }) => key));
      return (/** @type {Row} */ row) => keys.has(row.subject);
    }
    return search && ((/** @type {Row} */ row) => search.matchesRow(row, this.#listsLoops));
  }

  /** @returns {import("#table.js").TableState} */
  get #tableState() {
    const isList = this.view === "loops";
    const whenBare = this.program.data.measured ? "This event has no cost here." : "There are no loops.";
    return {
      outline: this.outline,
      selected: this.selection.row,
      isNear: this.selection.isNear,
      columns: this.layout.columns,
      sort: this.#sort,
      isList,
      matches: this.#matches,
      whenEmpty: isList && this.#search ? "No loop matches. The other views search the callers too." : whenBare,
    };
  }

  /** @returns {import("#flame.js").FlameState} */
  get #flameState() {
    const { costs, outline, zoom, selection } = this;
    return { costs, outline, zoom, selected: selection.row, isNear: selection.isNear, matches: this.#matches };
  }

  /** @param {import("#fragment.js").Position} position */
  restore({ view, event, fold, time, sort, query, selected, subject, node, zoom }) {
    const { events, timeline } = this.program.data;
    this.tab = this.#remembered = Object.hasOwn(this.tabs, view) ? view : "loops";
    const eventIndex = Math.max(
      0,
      events.findIndex(({ name }) => name === event),
    );
    const [from, to] = time.split(",").map(Number);
    this.#recount({ eventIndex, fold, range: timeline && rangeBetween(timeline, from, to) });
    const id = sort.replace(/^-/, "");
    this.#sorts.delete(this.view);
    if (this.layout.columns.some((column) => column.id === id))
      this.#sorts.set(this.view, { id, reversed: id !== sort });
    this.#setQuery(query);
    this.zoom = this.outline.follow(zoom);
    if (isKey(this.program, subject)) this.selectSubject(subject, node);
    else this.#show(this.#atRow(this.#orFirst(this.outline.follow(selected))));
  }

  /** @param {string} tab */
  setTab(tab) {
    if (tab !== this.tab) {
      this.tab = tab;
      this.#arrange();
      this.selectSubject(this.selection.subject.key, this.selection.node);
    }
    this.focus();
  }

  /** @param {Partial<Counting>} changes */
  setCosts(changes) {
    const { subject, node, row, isPart } = this.selection;
    const { eventIndex, fold, range } = this.costs;
    this.#recount({ eventIndex, fold, range, ...changes });
    this.#arrange();
    const same = this.outline.follow(keysTo(row));
    if (isPart && same.depth === row.depth) this.#show(this.#atRow(same));
    else this.selectSubject(subject.key, node);
  }

  /** @param {string} id a column; the same one again reverses the order */
  sortBy(id) {
    this.#sorts.set(this.view, { id, reversed: this.#sort.id === id && !this.#sort.reversed });
    this.#arrange();
    this.#show(this.selection, true);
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

  /** @param {boolean} fromTop whether to start at the whole program, and not at the selection */
  hotPath(fromTop) {
    const { row, node, isNear } = this.selection;
    if (!fromTop && !isNear && (this.view === "flat" || this.view === "bottom-up")) {
      const measure = this.view === "bottom-up" && row.self > 0 ? "self" : "total";
      this.#show(this.#atRow(hotRow(this.outline, row, measure)));
    } else {
      const end = hotNode(this.costs, fromTop ? 0 : node);
      if (this.view !== "flame") this.tab = "top-down";
      this.#arrange();
      this.selectSubject(scopeKey(this.program, this.program.data.nodes.scope[end]), end);
    }
    this.focus();
  }

  /** @param {string} query */
  find(query) {
    if (!this.#search) this.#beforeSearch = { key: this.selection.subject.key, node: this.selection.node };
    this.#setQuery(query);
    const { key, node } = this.#beforeSearch;
    if (query && key && this.#found.results.length === 0) this.selectSubject(key, node);
    else this.findNext(1);
  }

  /** @param {1 | -1} step */
  findNext(step) {
    const found = this.#found;
    const total = found.results.length;
    if (total === 0) return this.#show(this.selection);
    found.at = (Math.max(found.at, -step) + step + total) % total;
    const { key, node } = found.results[found.at];
    this.selectSubject(key, node);
  }

  /** Ends the search, or else zooms out, or else shows the whole run. */
  escape() {
    if (this.#search) this.find("");
    else if (this.view === "flame" && this.zoom.parent) this.zoomTo(this.outline.root);
    else if (this.costs.range) this.setCosts({ range: null });
  }

  /** @param {1 | -1} step */
  nextContext(step) {
    const { contexts, index, subject } = this.selection;
    const next = contexts.at((index + step) % contexts.length);
    if (next) this.selectSubject(subject.key, this.costs.heaviest(next.nodes));
  }

  /**
   * @param {string} key
   * @param {number} [node] one of its contexts
   */
  selectSubject(key, node) {
    this.#show(new Selection(this.costs, this.outline, key, node));
  }

  /** @param {Row} row one that is on show */
  selectRow(row) {
    this.selection = this.#atRow(row);
    (this.view === "flame" ? this.flame : this.table).select(row);
    this.#showPanes();
  }

  focus() {
    byId(this.view === "flame" ? "flame" : "table").focus();
  }

  /** @param {Row} row */
  #atRow(row) {
    return new Selection(this.costs, this.outline, row.subject, this.costs.heaviest(row.nodes), row);
  }

  /** @param {Row} row the root stands for no choice, and gives the first row or the first loop */
  #orFirst(row) {
    if (row.parent || this.view === "flame") return row;
    const tops = this.outline.children(row);
    return tops.find((top) => this.view !== "loops" || this.program.scope(top.scope).kind === "loop") ?? tops[0] ?? row;
  }

  /** @param {Counting} counting */
  #recount({ eventIndex, fold, range }) {
    if (eventIndex !== this.costs.eventIndex || fold !== this.costs.fold || range !== this.costs.range) {
      this.costs = new Costs(this.program, eventIndex, fold, range);
      this.#outlines.clear();
    }
    this.layout = columnsOf(this.view, this.costs);
    this.zoom = this.outline.root;
    showSummary(this.costs, (key) => this.selectSubject(key));
  }

  /** @param {string} query */
  #setQuery(query) {
    const box = inputById("search");
    if (box.value.trim() !== query) box.value = query;
    this.#search = query ? new Search(this.program, query) : null;
    this.#arrange();
  }

  /** Orders the view's rows, and finds what the search matches among them. */
  #arrange() {
    this.layout = columnsOf(this.view, this.costs);
    const { id, reversed } = this.#sort;
    const { outline, costs } = this;
    outline.sort(orderBy(this.layout.columns.find((column) => column.id === id) ?? this.layout.columns[0], reversed));
    this.#found = { results: [], folded: 0, at: -1 };
    if (this.#search && this.view === "loops") {
      const rows = this.#search.filter(costs, outline.children(outline.root));
      this.#found.results = rows.map((row) => ({ key: row.subject, node: costs.heaviest(row.nodes) }));
    } else {
      Object.assign(this.#found, this.#search?.find(costs, outline.view, this.#listsLoops));
    }
  }

  /**
   * @param {Selection} selection
   * @param {boolean} toTop whether the table is to show its first rows, and not the selection
   */
  #show(selection, toTop = false) {
    const { view, tab } = this;
    this.selection = selection;
    document.body.dataset.view = tab;
    for (const button of byId("tabs").children) button.ariaSelected = String(button.id === `tab-${tab}`);
    inputById("fold").checked = this.costs.fold;
    inputById("event").value = String(this.costs.eventIndex);
    byId("found").textContent = this.#search ? describeFound(this.#found) : "";
    if (view === "flame") {
      this.zoom = zoomShowing(this.zoom, selection.row);
      this.flame.show(this.#flameState);
    } else {
      this.table.show(this.#tableState, toTop);
    }
    this.#showPanes();
  }

  #showPanes() {
    const { costs, selection } = this;
    showContexts(costs, selection, this.view);
    if (this.tab === "timeline") this.timeline?.show(costs.range, selection.subject.key);
    if (this.tab === "roofline") this.roofline?.show(costs, selection.subject.key);
    this.source.show(costs, selection);
    this.machine.show(costs, selection);
    showDetails(costs, selection, {
      select: (key) => {
        this.selectSubject(key);
        byId("source-lines").focus(); // the link is gone
      },
      visit: (addresses) => this.machine.visit(addresses),
    });
    this.#remember();
  }

  #remember() {
    const { id, reversed } = this.#sort;
    const { row, isNear, subject, node } = this.selection;
    const position = {
      view: this.tab,
      event: this.costs.eventIndex > 0 ? this.costs.event.name : "",
      fold: this.costs.fold,
      time: rangeText(this.costs),
      sort: reversed ? `-${id}` : id === this.layout.first ? "" : id,
      query: this.#search?.query ?? "",
      selected: isNear ? [] : keysTo(row),
      subject: isNear ? subject.key : "",
      node,
      zoom: this.view === "flame" ? keysTo(this.zoom) : [],
    };
    writeFragment(position, this.tab !== this.#remembered);
    this.#remembered = this.tab;
  }
}

/** @param {{results: unknown[], folded: number, at: number}} found */
function describeFound({ results, folded, at }) {
  const shown = at >= 0 ? `${at + 1} of ${results.length}` : count(results.length, "result");
  return folded > 0 ? `${shown}, ${folded} folded` : shown;
}
