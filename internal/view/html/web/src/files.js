// Source text: the parts in the page, or whole files from a folder that the reader picks.
import { baseName } from "#format.js";

/** @typedef {{lines: Map<number, string>, problem: string, fromFolder: boolean}} Text */

export class Files {
  /** @type {Map<string, File[]>} by base name */
  #picked = new Map();

  /** @param {import("#data.js").SourceFile[] | null} embedded */
  constructor(embedded) {
    this.embedded = embedded;
  }

  /** @param {Iterable<File>} files */
  pick(files) {
    this.#picked.clear();
    for (const file of files) this.#picked.set(file.name, [...(this.#picked.get(file.name) ?? []), file]);
  }

  /**
   * @param {string} path
   * @returns {Promise<Text>}
   */
  async read(path) {
    const inPage = this.embedded?.find((file) => file.path === path);
    const picked = this.#closest(path);
    /** @type {Map<number, string>} */
    const lines = new Map();
    // A reader picks a folder for what the page lacks; its own text was checked against the binary.
    if (picked && (!inPage?.parts || inPage.problem)) {
      const text = await picked.text().catch(() => null);
      if (text === null) return { lines, problem: "cannot be read from the folder", fromFolder: false };
      for (const line of text.trimEnd().split(/\r\n|\r|\n/)) lines.set(lines.size + 1, line);
      return { lines, problem: "", fromFolder: true };
    }
    for (const part of inPage?.parts ?? []) {
      for (const [i, line] of part.lines.entries()) lines.set(part.first + i, line);
    }
    const absent = this.#picked.size > 0 ? "is not in the folder" : this.embedded ? "is not in this page" : "";
    return { lines, problem: inPage?.problem ?? absent, fromFolder: false };
  }

  /**
   * Finds the picked file whose path shares the longest ending with a recorded one.
   * @param {string} path
   */
  #closest(path) {
    const wanted = path.split("/").reverse();
    const shared = (/** @type {File} */ file) =>
      [...file.webkitRelativePath.split("/").reverse(), null].findIndex((part, i) => part !== wanted[i]);
    return this.#picked.get(baseName(path))?.toSorted((a, b) => shared(b) - shared(a))[0];
  }
}
