// Source text: the parts in the page, or whole files from a folder that the reader picks.
import { baseName, count } from "#format.js";
import { groupBy } from "#rows.js";

/**
 * @typedef {object} Text
 * @property {Map<number, string>} lines
 * @property {string} problem completes "the file …"; empty if none is known
 * @property {File[]} copies the folder's files of that name, likeliest first
 * @property {File} [taken] the one that the lines are from
 */

export class Files {
  /** @type {Map<string, File[]>} by base name */
  #picked = new Map();
  /** @type {Map<string, File>} by recorded path: the copy that the reader chose */
  #chosen = new Map();

  /** @param {import("#data.js").SourceFile[] | null} embedded */
  constructor(embedded) {
    this.embedded = embedded;
  }

  /** @param {File[]} files */
  pick(files) {
    this.#picked = groupBy(files, (file) => file.name);
    this.#chosen.clear();
  }

  /**
   * @param {string} path
   * @param {File} copy
   */
  choose(path, copy) {
    this.#chosen.set(path, copy);
  }

  /**
   * @param {import("#program.js").Program} program
   * @param {string} path
   * @returns {Promise<Text>}
   */
  async read(program, path) {
    const inPage = this.embedded?.find((file) => file.path === path);
    const copies = this.#copies(path);
    /** @type {Map<number, string>} */
    const lines = new Map();
    // A reader picks a folder for what the page lacks; its own text was checked against the binary.
    if (copies.length > 0 && (!inPage?.parts || inPage.problem)) {
      const taken = this.#chosen.get(path) ?? copies[0];
      const text = await taken.text().catch(() => null);
      if (text === null) return { lines, problem: "cannot be read", copies, taken };
      for (const line of text.trimEnd().split(/\r\n|\r|\n/)) lines.set(lines.size + 1, line);
      return { lines, problem: misfit(program, path, lines), copies, taken };
    }
    for (const part of inPage?.parts ?? []) {
      for (const [i, line] of part.lines.entries()) lines.set(part.first + i, line);
    }
    const absent = this.#picked.size > 0 ? "is not in the folder" : this.embedded ? "is not in this page" : "";
    return { lines, problem: inPage?.problem ?? absent, copies };
  }

  /**
   * Orders the picked files of a name by how long an ending their paths share with a recorded one.
   * @param {string} path
   */
  #copies(path) {
    const wanted = path.split("/").reverse();
    const shared = (/** @type {File} */ file) =>
      [...file.webkitRelativePath.split("/").reverse(), null].findIndex((part, i) => part !== wanted[i]);
    return (this.#picked.get(baseName(path)) ?? []).toSorted(
      (a, b) => shared(b) - shared(a) || a.webkitRelativePath.localeCompare(b.webkitRelativePath),
    );
  }
}

/**
 * Says what shows that a text is not the one that was compiled, if anything does.
 * @param {import("#program.js").Program} program
 * @param {string} path
 * @param {Map<number, string>} lines
 */
function misfit(program, path, lines) {
  const { scopes, strings } = program.data;
  const file = strings.indexOf(path);
  const inFile = [...scopes.file.keys()]
    .filter((id) => scopes.file[id] === file && scopes.line[id] > 0 && !scopes.baseOnly[id])
    .map((id) => program.scope(id));
  const last = inFile.reduce((most, { line, lastLine }) => Math.max(most, line, lastLine), 0);
  if (last > lines.size) return `has ${count(lines.size, "line")}, but the program has code from line ${last}`;
  const blank = inFile.find(({ line }) => /^\s*(\/\/.*)?$/.test(lines.get(line) ?? ""));
  if (blank) return `has no code on line ${blank.line}, where the program has some`;
  // Macros can hide a few names.
  const functions = inFile.filter(({ kind, title }) => kind !== "loop" && kind !== "line" && /^[\w:]+$/.test(title));
  const moved = functions.filter(
    ({ title, line }) =>
      !lines
        .get(line)
        ?.toLowerCase()
        .includes(title.toLowerCase().replace(/^.*:|_+$/g, "")),
  );
  return moved.length > functions.length / 2 ? `does not have ${moved[0].title} on line ${moved[0].line}` : "";
}
