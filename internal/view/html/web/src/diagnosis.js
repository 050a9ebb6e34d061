// Why a loop is slow, in the words of --view diagnosis, and the marks that tie its findings to the code.
import { h } from "#dom.js";
import { baseName, count, place } from "#format.js";
import { lineKey } from "#subjects.js";

/** @typedef {import("#program.js").Program} Program */
/** @typedef {import("#program.js").Scope} Scope */

/**
 * @typedef {object} CodeActions
 * @property {(key: string) => void} select
 * @property {(addresses: string[]) => void} visit goes to the next of some instructions
 */

/** @typedef {{sign: string, hint: string}} Note what stands in the gutter of a line or an instruction */

const remarkSign = "•";

/**
 * Returns a loop's findings, the greatest likely gain first.
 * @param {Program} program
 * @param {Scope} loop
 * @param {CodeActions} actions
 */
export function findingList(program, loop, actions) {
  const { strings } = program.data;
  const { findings = [], isClean } = loop.diagnosis ?? {};
  if (isClean) return h("p", { class: "label" }, "No finding.");
  const isListed = loop.versions.some((version) => version.listing);
  const items = findings.map(({ id, brief, message, advice, at, instructions }, i) =>
    h(
      "li",
      { "data-finding": strings[id] },
      h("h3", {}, h("span", { class: "note" }, String(i + 1)), strings[brief]),
      h("p", { class: "message" }, strings[message]),
      h("p", { class: "advice" }, h("b", {}, "Try: "), strings[advice]),
      h(
        "p",
        { class: "links" },
        lineLink(program, at, actions),
        isListed && instructions && link(count(instructions.length, "instruction"), () => actions.visit(instructions)),
        h("span", { class: "label" }, strings[id]),
      ),
    ),
  );
  return items.length > 0 && h("ol", { id: "findings" }, ...items);
}

/**
 * @param {Program} program
 * @param {Scope} loop
 * @param {CodeActions} actions
 */
export function remarkList(program, loop, actions) {
  const { strings } = program.data;
  const items = loop.diagnosis?.remarks?.map(({ kind, text, at }) =>
    h("li", {}, lineLink(program, inLoopFile(program, loop, at), actions), ` ${strings[kind]}: ${strings[text]}`),
  );
  return items && h("div", { id: "remarks" }, h("h3", {}, "The compiler's remarks"), h("ul", {}, ...items));
}

/**
 * A remark has the path that the compiler was given, which may be a relative one.
 * @param {Program} program
 * @param {Scope} loop
 * @param {import("#data.js").Position} position
 * @returns {import("#data.js").Position}
 */
function inLoopFile({ data: { strings, scopes } }, loop, [file, line]) {
  return [baseName(strings[file]) === baseName(loop.file) ? scopes.file[loop.id] : file, line];
}

/**
 * @param {string} text
 * @param {() => void} onclick
 */
const link = (text, onclick) => h("button", { type: "button", class: "link", onclick }, text);

/**
 * @param {Program} program
 * @param {import("#data.js").Position} position
 * @param {CodeActions} actions
 */
function lineLink({ data: { strings } }, [file, line], { select }) {
  return file > 0 && line > 0 && link(place({ file: strings[file], line }), () => select(lineKey(file, line)));
}

/**
 * Returns the notes on the lines of one file.
 * @param {Program} program
 * @param {Scope | undefined} loop
 * @param {string} path
 * @returns {Map<number, Note>}
 */
export function notesByLine(program, loop, path) {
  const { strings } = program.data;
  const { findings = [], remarks = [] } = loop?.diagnosis ?? {};
  const notes = new Map();
  for (const [i, { at, message }] of findings.entries()) {
    if (strings[at[0]] === path) addNote(notes, at[1], String(i + 1), strings[message]);
  }
  for (const { at, text } of remarks) {
    if (baseName(strings[at[0]]) === baseName(path)) addNote(notes, at[1], remarkSign, strings[text]);
  }
  return notes;
}

/**
 * Returns the notes on the instructions at fault, by address.
 * @param {Program} program
 * @param {Scope} loop
 * @returns {Map<string, Note>}
 */
export function notesByAddress({ data: { strings } }, loop) {
  const notes = new Map();
  for (const [i, { instructions = [], message }] of (loop.diagnosis?.findings ?? []).entries()) {
    for (const address of instructions) addNote(notes, address, String(i + 1), strings[message]);
  }
  return notes;
}

/**
 * A gutter has room for one sign, so the first note gives it.
 * @template Key
 * @param {Map<Key, Note>} notes
 * @param {Key} key
 * @param {string} sign
 * @param {string} hint
 */
function addNote(notes, key, sign, hint) {
  const first = notes.get(key);
  notes.set(key, first ? { sign: first.sign, hint: `${first.hint}\n${hint}` } : { sign, hint });
}

/**
 * Shows a note, or none, in a line that has a place for one.
 * @param {HTMLElement} line
 * @param {Note | undefined} note
 */
export function showNote(line, note) {
  if (!note && !line.classList.contains("noted")) return;
  line.classList.toggle("noted", Boolean(note));
  const { sign = "", hint = "" } = note ?? {};
  const className = sign === remarkSign ? "note remark" : "note";
  Object.assign(line.querySelector(".note") ?? {}, { textContent: sign, title: hint, className });
}
