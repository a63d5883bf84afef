// The server draws every page. These modules add the gestures.
import "./actions.js";
import "./anchors.js";
import "./document-map.js";
import "./filter.js";
import "./groups.js";
import "./keys.js";
import "./menus.js";
import "./steer.js";
import "./uploads.js";
import { resume } from "./outbox.js";
import { start } from "./page.js";

start();
await resume();
if (document.body.dataset.working === "loading") delete document.body.dataset.working;
