// Fills a pane with lines of one height. Those of a long list are made a block at a time, as they come near.
import { fill, h } from "#dom.js";

const lineHeight = 19;
const blockLines = 500;
/** A list up to this long is made at once, so that the browser's own search finds all of it. */
const shortList = 6000;

export class LongList {
  /** @type {HTMLElement[]} */
  #blocks = [];
  #observer;

  /**
   * @param {HTMLElement} pane
   * @param {import("#dom.js").Child[]} heads what stands above the lines
   * @param {number} length
   * @param {(index: number) => HTMLElement} make
   */
  constructor(pane, heads, length, make) {
    this.length = length;
    this.make = make;
    this.#observer = new IntersectionObserver(
      (entries) => {
        for (const { target, isIntersecting } of entries) {
          if (isIntersecting && target instanceof HTMLElement) this.#fill(this.#blocks.indexOf(target));
        }
      },
      { root: pane, rootMargin: "100% 0px" },
    );
    for (let first = 0; first < length; first += blockLines) {
      const height = lineHeight * Math.min(blockLines, length - first);
      const block = h("div", { class: "block", style: `min-height: ${height}px` });
      this.#blocks.push(block);
      if (length <= shortList) this.#fill(this.#blocks.length - 1);
      else this.#observer.observe(block);
    }
    fill(pane, [h("div", { class: "list" }, ...heads, ...this.#blocks)]);
  }

  /** @param {number} block */
  #fill(block) {
    const element = this.#blocks[block];
    if (element.firstChild) return;
    const end = Math.min(this.length, (block + 1) * blockLines);
    for (let index = block * blockLines; index < end; index++) element.append(this.make(index));
    this.#observer.unobserve(element);
  }

  /** @param {number} index */
  line(index) {
    const block = Math.floor(index / blockLines);
    this.#fill(block);
    return /** @type {HTMLElement} */ (this.#blocks[block].children[index % blockLines]);
  }

  /** @param {(line: HTMLElement, index: number) => void} visit is called for the lines that have been made */
  forEachMade(visit) {
    this.#blocks.forEach((block, b) => {
      let index = b * blockLines;
      for (const line of block.children) visit(/** @type {HTMLElement} */ (line), index++);
    });
  }
}
