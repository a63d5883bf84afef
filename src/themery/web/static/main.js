// The server draws every page. These modules add the gestures.
import "./actions.js";
import "./anchors.js";
import "./keys.js";
import "./menus.js";
import "./steer.js";
import "./uploads.js";
import { start } from "./page.js";

start();
delete document.body.dataset.working;
