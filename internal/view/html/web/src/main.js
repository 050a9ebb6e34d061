// Starts the page.
import { connectControls } from "#controls.js";
import { loadData, loadSources } from "#data.js";
import { byId } from "#dom.js";
import { Explorer } from "#explorer.js";
import { Files } from "#files.js";
import { cancelFragment, readFragment } from "#fragment.js";
import { Program } from "#program.js";
import { showContents } from "#summary.js";

const data = await loadData().catch((error) => {
  byId("loading").textContent = "This page's data cannot be read. The file may have been cut short or changed.";
  throw error;
});
const sources = loadSources();
document.body.classList.toggle("measured", data.measured);
document.body.classList.toggle("diagnosed", Object.keys(data.diagnoses).length > 0);
document.body.classList.add("ready");

const explorer = new Explorer(new Program(data), new Files(sources));
showContents(data, sources);
connectControls(explorer);
explorer.restore(readFragment());
explorer.focus();
addEventListener("hashchange", () => {
  cancelFragment();
  explorer.restore(readFragment());
});
