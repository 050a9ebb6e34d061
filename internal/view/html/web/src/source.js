// The source pane: the selection's file, with costs by line and the loop nest in the margin.
import { heatCell } from "#cells.js";
import { notesByLine, showNote } from "#diagnosis.js";
import { byId, fill, h, reveal } from "#dom.js";
import { baseName, place } from "#format.js";
import { costliestLoop, lineCosts, loopBrackets } from "#lines.js";
import { LongList } from "#longlist.js";
import { lineKey, scopeKey } from "#subjects.js";

/** @typedef {import("#costs.js").Costs} Costs */
/** @typedef {import("#lines.js").Bracket} Bracket */
/** @typedef {import("#selection.js").Selection} Selection */

/**
 * A file as it is drawn.
 * @typedef {object} Drawn
 * @property {Costs} costs
 * @property {string} path
 * @property {number[]} numbers of its lines, in order
 * @property {Map<number, import("#lines.js").LineCost>} byLine
 * @property {Bracket[]} brackets
 * @property {LongList} list
 */

const flag = (/** @type {string} */ name) => h("code", {}, name);

export class SourcePane {
  #title = byId("source-title");
  #notice = byId("source-notice");
  #body = byId("source-lines");
  /** @type {Drawn | null} */
  #drawn = null;
  /** @type {{costs: Costs, selection: Selection, notes: Map<number, import("#diagnosis.js").Note>} | null} */
  #wanted = null;

  /**
   * @param {import("#files.js").Files} files
   * @param {(key: string) => void} select
   */
  constructor(files, select) {
    this.files = files;
    this.select = select;
    this.#body.addEventListener("click", (event) => this.#click(event));
    this.#body.addEventListener("keydown", (event) => {
      if (!event.altKey && this.#press(event)) event.preventDefault();
    });
  }

  /** @param {File[]} folder */
  pick(folder) {
    if (folder.length > 0) this.files.pick(folder);
    this.#redraw();
  }

  #redraw() {
    this.#drawn = null;
    if (this.#wanted) this.show(this.#wanted.costs, this.#wanted.selection);
  }

  /**
   * @param {Costs} costs
   * @param {Selection} selection
   */
  async show(costs, selection) {
    const { file, line, baseOnly } = selection.shownAs;
    const wanted = { costs, selection, notes: notesByLine(costs.program, selection.loop, file) };
    this.#wanted = wanted;
    if (!file || baseOnly) {
      this.#drawn = null;
      fill(this.#title, ["Source"]);
      fill(this.#notice, []);
      fill(this.#body, [h("p", { class: "empty" }, whyNoSource(selection.shownAs))]);
      return;
    }
    if (this.#drawn?.costs !== costs || this.#drawn.path !== file || !this.#drawn.numbers.includes(line)) {
      const text = await this.files.read(costs.program, file);
      if (wanted !== this.#wanted) return;
      this.#drawHead(file, text);
      this.#drawn = this.#drawLines(costs, file, text.lines, line);
    }
    const { list, numbers } = this.#drawn;
    list.forEachMade((element, index) => this.#highlight(element, numbers[index]));
    if (line > 0) reveal(this.#body, list.line(numbers.indexOf(line)), 0.3);
    this.#body.setAttribute("aria-activedescendant", `line-${line}`);
  }

  /**
   * @param {HTMLElement} element
   * @param {number} number
   */
  #highlight(element, number) {
    const { line = 0, lastLine = 0 } = this.#wanted?.selection.shownAs ?? {};
    element.classList.toggle("selected", number === line);
    element.classList.toggle("within", number > line && number <= lastLine);
    showNote(element, this.#wanted?.notes.get(number));
  }

  /**
   * @param {string} path
   * @param {import("#files.js").Text} text
   */
  #drawHead(path, { lines, problem, copies, taken }) {
    const folder = path.slice(0, -baseName(path).length);
    fill(this.#title, [baseName(path), h("span", { class: "label", title: path }, ` ${folder}`)]);
    const onclick = () => byId("folder").click();
    const pick = h("button", { type: "button", onclick }, taken ? "Another folder…" : "Open a source folder…");
    const say = (/** @type {import("#dom.js").Child[]} */ ...words) =>
      fill(this.#notice, [h("span", {}, ...words), pick]);
    this.#notice.className = problem ? "notice warning" : "notice";
    if (taken) {
      const verdict = problem
        ? `It ${problem}, so it may be another version.`
        : "It fits, but it may have been edited.";
      say(
        "From ",
        copies.length > 1 ? this.#chooser(path, copies, taken) : flag(taken.webkitRelativePath),
        ". ",
        verdict,
      );
    } else if (lines.size > 0) {
      if (problem) say(`This file ${problem}, so its lines may have moved.`);
      else fill(this.#notice, []);
    } else if (this.files.embedded) {
      const help = ["Moved files are found with ", flag("--source-dir"), " or ", flag("--replace-path"), "."];
      say(`This file ${problem || "has no lines here"}. `, ...help);
    } else {
      const state = problem ? `This file ${problem}. ` : "This page holds no source text. ";
      say(state, "Make it with ", flag("--source"), ", or read your own copy; it stays in this browser.");
    }
  }

  /**
   * @param {string} path
   * @param {File[]} copies
   * @param {File} taken
   */
  #chooser(path, copies, taken) {
    const options = copies.map((copy) => h("option", { selected: copy === taken }, copy.webkitRelativePath));
    const chooser = h("select", { "aria-label": "Which copy" }, ...options);
    chooser.addEventListener("change", () => {
      this.files.choose(path, copies[chooser.selectedIndex]);
      this.#redraw();
    });
    return chooser;
  }

  /**
   * @param {Costs} costs
   * @param {string} path
   * @param {Map<number, string>} text
   * @param {number} selected
   * @returns {Drawn}
   */
  #drawLines(costs, path, text, selected) {
    const { measured } = costs.program.data;
    const byLine = measured ? lineCosts(costs, path) : new Map();
    const brackets = loopBrackets(costs.program, path);
    const numbers = [...new Set([...text.keys(), ...byLine.keys(), ...brackets.map(({ first }) => first), selected])]
      .filter(Boolean)
      .sort((a, b) => a - b);
    const lanes = brackets.reduce((most, bracket) => Math.max(most, bracket.lane + 1), 0);
    this.#body.style.setProperty("--lanes", String(lanes));

    const heads = ["Incl.", "Own"].map((title) => h("span", { class: "line-cost" }, title));
    const head = measured && h("div", { class: "line head" }, h("span", { class: "gutter" }, ...heads));
    const list = new LongList(this.#body, [head], numbers.length, (i) => {
      const number = numbers[i];
      const pieces = around(brackets, number).map((bracket) => bracketPiece(bracket, number, numbers[i + 1]));
      const element = h(
        "div",
        { id: `line-${number}`, class: "line", role: "option", "data-line": number },
        h(
          "span",
          { class: "gutter" },
          measured && heatCell(costs, byLine.get(number)?.total),
          measured && heatCell(costs, byLine.get(number)?.self),
          h("span", { class: "number" }, String(number)),
          h("span", { class: "note" }),
          h("span", { class: "margin" }, ...pieces),
        ),
        h("code", {}, text.get(number)),
      );
      element.classList.toggle("after-gap", text.size > 0 && number > numbers[i - 1] + 1);
      this.#highlight(element, number);
      return element;
    });
    return { costs, path, numbers, byLine, brackets, list };
  }

  /** @param {MouseEvent} event */
  #click({ target }) {
    if (!(target instanceof HTMLElement)) return;
    const element = target.closest("[data-line]");
    if (!(element instanceof HTMLElement) || !this.#drawn || !getSelection()?.isCollapsed) return;
    const line = Number(element.dataset.line);
    const { brackets, byLine } = this.#drawn;
    // A line with no cost of its own to show stands for the loop that it starts.
    const first = Number(target.dataset.first) || (byLine.has(line) ? 0 : line);
    const loop = brackets.find((bracket) => bracket.first === first);
    if (loop) this.#selectLoop(this.#drawn, loop);
    else this.#selectLine(this.#drawn, line);
  }

  /**
   * @param {KeyboardEvent} event
   * @returns {boolean} whether the key is the pane's
   */
  #press({ key, shiftKey }) {
    const drawn = this.#drawn;
    if (!drawn || !this.#wanted) return false;
    const { line, kind } = this.#wanted.selection.shownAs;
    if (key === "Enter") {
      const loop = around(drawn.brackets, line).findLast(({ first }) => kind !== "loop" || first < line);
      if (loop) this.#selectLoop(drawn, loop);
      return true;
    }
    const page = Math.floor(this.#body.clientHeight / 19) - 2;
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity }[key];
    if (!step) return false;
    const stops = drawn.numbers.filter((number) => !shiftKey || number === line || drawn.byLine.has(number));
    this.#selectLine(drawn, stops[Math.max(0, Math.min(stops.length - 1, stops.indexOf(line) + step))]);
    return true;
  }

  /**
   * @param {Drawn} drawn
   * @param {number} line
   */
  #selectLine({ costs, path }, line) {
    this.select(lineKey(costs.program.data.strings.indexOf(path), line));
  }

  /**
   * @param {Drawn} drawn
   * @param {Bracket} bracket
   */
  #selectLoop({ costs }, bracket) {
    this.select(scopeKey(costs.program, costliestLoop(costs, bracket)));
  }
}

/** @param {import("#program.js").Scope} scope */
function whyNoSource(scope) {
  if (scope.baseOnly) {
    const where = scope.file ? `, at ${place(scope)} of its source` : "";
    return `Only the base run has this code${where}. This page shows only the new run's source.`;
  }
  const isCode = scope.kind === "procedure" || scope.kind === "loop";
  return isCode ? `${scope.module} has no source lines for this code.` : "This has no place in the source.";
}

/**
 * @param {Bracket[]} brackets
 * @param {number} line
 */
const around = (brackets, line) => brackets.filter(({ first, last }) => first <= line && line <= last);

/**
 * @param {Bracket} bracket
 * @param {number} line
 * @param {number} next the line drawn after it
 */
function bracketPiece({ first, last, lane }, line, next = Number.POSITIVE_INFINITY) {
  return h("i", {
    class: `bracket${line === first ? " first" : ""}${next > last ? " last" : ""}`,
    style: `--lane: ${lane}`,
    title: `The loop at line ${first}`,
    "data-first": first,
  });
}
