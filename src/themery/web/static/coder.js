// The coder's name, which goes with every request. Each tab has its own, so two people can share a browser.
import { on, one } from "./dom.js";

const KEY = "themery-coder";

export const coder = () => sessionStorage.getItem(KEY) ?? "";

on("input", "#coder", (box) => sessionStorage.setItem(KEY, box.value.toWellFormed()));

// A page that is opened afresh was asked for without the name.
const box = one("#coder");
if (box) box.value = box.defaultValue = coder();
