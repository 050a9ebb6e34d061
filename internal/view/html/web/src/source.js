// The source pane: the selection's file, with costs by line and the loop nest in the margin.
import { heatCell } from "#cells.js";
import { byId, fill, h, reveal } from "#dom.js";
import { baseName } from "#format.js";
import { lineCosts, loopBrackets } from "#lines.js";

/** @typedef {import("#costs.js").Costs} Costs */
/** @typedef {import("#lines.js").Bracket} Bracket */

/** A longer file is drawn around the selection. */
const maxLines = 3000;

export class SourcePane {
  #title = byId("source-title");
  #notice = byId("source-notice");
  #body = byId("source-lines");
  /** @type {{costs: Costs, path: string, lines: Map<number, HTMLElement>} | null} */
  #drawn = null;
  #request = 0;

  /**
   * @param {import("#files.js").Files} files
   * @param {{selectNode: (node: number) => void, pickFolder: () => void}} actions
   */
  constructor(files, actions) {
    this.files = files;
    this.actions = actions;
  }

  forget() {
    this.#drawn = null;
  }

  /**
   * @param {Costs} costs
   * @param {import("#program.js").Scope} scope
   */
  async show(costs, scope) {
    const request = ++this.#request;
    const { file, line } = scope;
    if (!file) {
      this.forget();
      fill(this.#title, ["Source"]);
      fill(this.#notice, []);
      const why =
        scope.kind === "procedure" || scope.kind === "loop"
          ? `${scope.module} has no source lines for this code.`
          : "This row has no place in the source.";
      fill(this.#body, [h("p", { class: "empty" }, why)]);
      return;
    }
    if (this.#drawn?.costs !== costs || this.#drawn.path !== file || !this.#drawn.lines.has(line)) {
      const text = await this.files.read(file);
      if (request !== this.#request) return;
      this.#drawHead(file, text);
      this.#drawn = { costs, path: file, lines: this.#drawLines(costs, file, text.lines, line) };
    }
    this.#highlight(scope);
  }

  /** @param {import("#program.js").Scope} scope */
  #highlight({ line, lastLine }) {
    for (const [number, element] of this.#drawn?.lines ?? []) {
      element.classList.toggle("selected", number === line);
      element.classList.toggle("within", number > line && number <= lastLine);
    }
    const element = this.#drawn?.lines.get(line);
    if (element) reveal(this.#body, element, 0.3);
  }

  /**
   * @param {string} path
   * @param {import("#files.js").Text} text
   */
  #drawHead(path, { lines, problem, fromFolder }) {
    const folder = path.slice(0, -baseName(path).length);
    fill(this.#title, [baseName(path), h("span", { class: "label", title: path }, ` ${folder}`)]);
    const pick = h("button", { type: "button", onclick: this.actions.pickFolder }, "Open a source folder…");
    const flag = (/** @type {string} */ name) => h("code", {}, name);
    this.#notice.className = problem ? "notice warning" : "notice";
    if (fromFolder) {
      fill(this.#notice, [h("span", {}, "From your folder, and not checked against the binary.")]);
    } else if (lines.size > 0) {
      fill(this.#notice, problem ? [h("span", {}, `This file ${problem}, so its lines may have moved.`), pick] : []);
    } else if (this.files.embedded) {
      const help = ["Moved files are found with ", flag("--source-dir"), " or ", flag("--replace-path"), "."];
      fill(this.#notice, [h("span", {}, `This file ${problem || "has no lines here"}. `, ...help), pick]);
    } else {
      const state = problem ? `This file ${problem}. ` : "This page holds no source text. ";
      fill(this.#notice, [
        h("span", {}, state, "Make it with ", flag("--source"), ", or read your own copy; it stays in this browser."),
        pick,
      ]);
    }
  }

  /**
   * @param {Costs} costs
   * @param {string} path
   * @param {Map<number, string>} text
   * @param {number} center
   */
  #drawLines(costs, path, text, center) {
    const { measured } = costs.program.data;
    const byLine = measured ? lineCosts(costs, path) : new Map();
    const brackets = loopBrackets(costs.program, path);
    const all = [...new Set([...text.keys(), ...byLine.keys(), ...brackets.map((bracket) => bracket.first), center])];
    all.sort((a, b) => a - b);
    const start = Math.max(0, all.indexOf(center) - maxLines / 2);
    const numbers = all.slice(start, start + maxLines).filter(Boolean);
    const lanes = brackets.reduce((most, bracket) => Math.max(most, bracket.lane + 1), 0);
    this.#body.style.setProperty("--lanes", String(lanes));

    const heads = ["Incl.", "Own"].map((title) => h("span", { class: "line-cost" }, title));
    const elements = measured ? [h("div", { class: "line head" }, ...heads)] : [];
    /** @type {Map<number, HTMLElement>} */
    const lines = new Map();
    numbers.forEach((number, i) => {
      const cost = byLine.get(number);
      const around = brackets.filter(({ first, last }) => first <= number && number <= last);
      const node = () => this.#loopStartedBy(costs, around, number) ?? cost?.node;
      const element = h(
        "div",
        { class: "line", "data-line": number, onclick: () => this.#choose(node()) },
        measured && heatCell(costs, cost?.total),
        measured && heatCell(costs, cost?.self),
        h("span", { class: "number" }, String(number)),
        h("span", { class: "margin" }, ...around.map((bracket) => bracketPiece(bracket, number, numbers[i + 1]))),
        h("code", {}, text.get(number)),
      );
      if (text.size > 0 && i > 0 && number > numbers[i - 1] + 1) element.classList.add("after-gap");
      lines.set(number, element);
      elements.push(element);
    });
    fill(this.#body, elements);
    return lines;
  }

  /** @param {number | undefined} node */
  #choose(node) {
    if (node && getSelection()?.isCollapsed) this.actions.selectNode(node);
  }

  /**
   * @param {Costs} costs
   * @param {Bracket[]} brackets
   * @param {number} line
   */
  #loopStartedBy(costs, brackets, line) {
    const scopes = new Set(brackets.find((bracket) => bracket.first === line)?.scopes);
    return costs.heaviest(costs.program.nodesWhere((scope) => scopes.has(scope))) || undefined;
  }
}

/**
 * @param {Bracket} bracket
 * @param {number} line
 * @param {number} next the line drawn after it
 */
function bracketPiece({ first, last, lane }, line, next = Number.POSITIVE_INFINITY) {
  return h("i", {
    class: `bracket${line === first ? " first" : ""}${next > last ? " last" : ""}`,
    style: `--lane: ${lane}`,
  });
}
