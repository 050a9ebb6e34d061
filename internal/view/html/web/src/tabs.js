// The page's tabs, and the view that each has as its rows.
import { bottomUp } from "#bottomup.js";
import { hotLoops } from "#hotloops.js";
import { flameGraph, flat, topDown } from "#trees.js";

/** @type {Record<string, (costs: import("#costs.js").Costs) => import("#rows.js").View>} */
export const views = { loops: hotLoops, "top-down": topDown, "bottom-up": bottomUp, flat, flame: flameGraph };

/**
 * @param {import("#data.js").Data} data
 * @returns {Record<string, {title: string, view: string}>}
 */
export function tabsOf({ measured, timeline, roofline }) {
  if (!measured) return { loops: { title: "Loops", view: "loops" }, "top-down": { title: "Nests", view: "top-down" } };
  return {
    loops: { title: "Hot loops", view: "loops" },
    "top-down": { title: "Top-down", view: "top-down" },
    "bottom-up": { title: "Bottom-up", view: "bottom-up" },
    flat: { title: "Flat", view: "flat" },
    flame: { title: "Flame graph", view: "flame" },
    ...(timeline && { timeline: { title: "Timeline", view: "loops" } }),
    ...(roofline && { roofline: { title: "Roofline", view: "loops" } }),
  };
}
