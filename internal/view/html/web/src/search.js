// Finds what has every word of a query in its name, place, module, vector width or findings, in any letter case.
import { groupBy } from "#rows.js";
import { listedKey, scopeKey } from "#subjects.js";

/** @typedef {import("#program.js").Program} Program */
/** @typedef {import("#rows.js").Row} Row */
/** @typedef {{key: string, node: number}} Result a subject, and one of its contexts */

/** One word of a query. */
class Term {
  /**
   * @param {Program} program
   * @param {string} word
   */
  constructor(program, word) {
    const [, file, line] = word.match(/^(.*[^:]|):(\d+)$/) ?? [];
    const within = (/** @type {string} */ part) =>
      program.data.strings.map((text) => text.toLowerCase().includes(part));
    this.program = program;
    this.word = word;
    /** The line of a word such as heat.c:14, or 0. */
    this.line = Number(line ?? 0);
    /** By index into the page's strings, so that each is searched once. */
    this.inText = within(word);
    this.inFile = line ? within(file) : this.inText;
    if (line) this.line = this.#lineWithCode();
  }

  /**
   * A line that has no code of its own in the page stands for the innermost loop around it.
   * @returns {number}
   */
  #lineWithCode() {
    const { file, line, lastLine, callFile, callLine } = this.program.data.scopes;
    let around = 0;
    for (const id of file.keys()) {
      if (this.#isAt(file[id], line[id]) || this.#isAt(callFile[id], callLine[id])) return this.line;
      if (this.inFile[file[id]] && line[id] < this.line && this.line <= lastLine[id])
        around = Math.max(around, line[id]);
    }
    return around || this.line;
  }

  /**
   * @param {number} file
   * @param {number} line
   */
  #isAt(file, line) {
    return file > 0 && this.inFile[file] && (this.line === 0 || this.line === line);
  }

  /**
   * @param {number} id a scope
   * @param {number} site the line that called it, or 0
   */
  matches(id, site) {
    const { scopes, strings, diagnoses } = this.program.data;
    const { name, fullName, label, module, vector, tag } = scopes;
    return (
      [name, fullName, label, module, vector, tag].some((column) => this.inText[column[id]]) ||
      diagnoses[id]?.findings?.some((finding) => this.inText[finding.id] || this.inText[finding.brief]) ||
      this.#isAt(scopes.file[id], scopes.line[id]) ||
      this.#isAt(scopes.callFile[id], scopes.callLine[id]) ||
      this.#isAt(scopes.file[site], scopes.line[site]) ||
      (strings[scopes.kind[id]] === "loop" && (this.word === "loop" || this.word === "at"))
    );
  }

  /**
   * Says whether a function around a scope has the word in its name.
   * @param {number} id
   */
  matchesAround(id) {
    const { parent, name } = this.program.data.scopes;
    for (let at = parent[id]; at !== 0; at = parent[at]) if (this.inText[name[at]]) return true;
    return false;
  }
}

export class Search {
  #terms;

  /**
   * @param {Program} program
   * @param {string} query not empty
   */
  constructor(program, query) {
    this.program = program;
    this.query = query;
    this.#terms = query
      .toLowerCase()
      .split(/\s+/)
      .map((word) => new Term(program, word));
  }

  /**
   * @param {number} id a scope
   * @param {number} site the line that called it, or 0
   * @param {boolean} isList whether the view names the functions around a loop, which then match for it
   */
  #matches(id, site, isList) {
    const { scopes, strings } = this.program.data;
    const kind = strings[scopes.kind[id]];
    // A file's name would match each of its lines.
    if (id === 0 || (kind === "line" && !this.#terms.some((term) => term.line > 0))) return false;
    return this.#terms.every((term) => term.matches(id, site) || (isList && kind === "loop" && term.matchesAround(id)));
  }

  /**
   * @param {Row} row
   * @param {boolean} isList
   */
  matchesRow({ shownAs, scope, site = 0 }, isList) {
    if (shownAs) return this.#terms.every(({ word }) => shownAs.title.toLowerCase().includes(word));
    return this.#matches(scope, site, isList);
  }

  /**
   * Returns the rows of the list of loops that match, or else those whose own code does.
   * @param {import("#costs.js").Costs} costs
   * @param {Row[]} rows the list's
   */
  filter(costs, rows) {
    const named = rows.filter((row) => this.matchesRow(row, true));
    if (named.length > 0) return named;
    const { program } = this;
    const { scope, site, listed } = program.data.nodes;
    const holders = new Set();
    const found = new Uint8Array(program.size);
    for (let node = 1; node < program.size; node++) {
      // What lies in a matching function matches too, but not what that calls.
      const isInside = program.frameOf[node] !== node && found[program.parent[node]];
      found[node] = Number(isInside || this.#matches(scope[node], site[node], false));
      if (found[node] && costs.run.own[node]) holders.add(listedKey(program, listed[node]));
    }
    return rows.filter(({ key }) => holders.has(key));
  }

  /**
   * Returns a result for each row of a view that matches, costliest first, and how many more nodes folding hides.
   * @param {import("#costs.js").Costs} costs
   * @param {import("#rows.js").View} view
   * @param {boolean} isList
   * @returns {{results: Result[], folded: number}}
   */
  find(costs, view, isList) {
    const { program } = this;
    const { scope, site } = program.data.nodes;
    const keyOf = (/** @type {number} */ node) => scopeKey(program, scope[node]);
    const all = program.nodesWhere((node) => costs.weight(node) > 0 && this.#matches(scope[node], site[node], isList));
    const shown = all.filter((node) => !costs.hidden[node]);
    const rows = Array.from(groupBy(shown, (node) => view.identify(node, keyOf(node))).values(), (nodes) => ({
      node: costs.heaviest(nodes),
      weight: Math.max(...costs.sum("total", nodes).slice(0, 2)),
    }));
    const results = rows.sort((a, b) => b.weight - a.weight).map(({ node }) => ({ key: keyOf(node), node }));
    return { results, folded: all.length - shown.length };
  }
}
