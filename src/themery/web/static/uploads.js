// Files that are chosen or dropped. data-upload says what they are for.
import { act } from "./outbox.js";
import { base, on, one, root } from "./dom.js";
import { tell } from "./messages.js";
import { redraw } from "./page.js";
import { Refusal, ask, newProgress, send, showProgress } from "./server.js";

const AT_ONCE = 4;

/** Send [path, file] pairs to a batch of the project. */
async function upload(project, batch, files) {
  const [box, stop, waiting] = [newProgress(), new AbortController(), [...files]];
  let [done, failure] = [0, null];
  const fail = (error) => {
    failure ??= error;
    stop.abort();
  };
  const show = () => {
    const share = files.length > 1 ? done / files.length : null;
    showProgress(box, { title: "Copying your files", stage: `${done} of ${files.length}`, share });
  };
  const work = async () => {
    while (waiting.length && !failure) {
      const [name, body] = waiting.shift();
      const query = new URLSearchParams({ batch, name });
      await ask(`${project}/upload?${query}`, { method: "PUT", body, signal: stop.signal }).catch(fail);
      done += 1;
      show();
    }
  };
  one(".job-cancel", box).onclick = () => fail(new Refusal("Stopped.", { cancelled: true }));
  show();
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  box.remove();
  if (failure) throw failure;
}

async function uploadNew(files, action, values = {}) {
  const batch = `new-${Date.now().toString(16)}`;
  await upload(base(), batch, files);
  await act(`${base()}/${action}`, { batch, ...values }, { what: files[0][0] });
}

async function outcomeOf(address, values) {
  let state = await send({ address, values });
  while (state.job) state = await ask(`${root}/jobs/${state.job}`);
  return state;
}

const USES = {
  async start(files) {
    // An upload that could not be read gives way to the next one, and leaves it its name.
    if (one("#setup > .problem, #setup .panel:first-child > .problem")) await outcomeOf(`${base()}/discard`, {});
    const state = await outcomeOf(`${root}/new`, { name: files[0][0].split("/")[0], files: files.length });
    const project = state.go.replace(/\/setup$/, "");
    try {
      await upload(project, "documents", files);
    } catch (error) {
      await send({ address: `${project}/discard`, values: {} }); // Some of the files must not pass for all of them.
      throw error;
    }
    location.assign(state.go);
  },
  async dictionaries(files) {
    await upload(base(), "dictionaries", files);
    await redraw();
  },
  infer: (files) => uploadNew(files, "new-documents", { format: ".csv" }),
  names: (files) => uploadNew(files, "names/import"),
  codebook: (files) => uploadNew(files, "codebook/import"),
  add: (files) => uploadNew(files, "add-documents"),
};

async function take(use, found) {
  try {
    const files = (await found).filter(([name]) => !/(^|\/)\./.test(name));
    const limit = Number(one("[data-limit]")?.dataset.limit);
    if (!files.length) throw new Refusal("There is no file in that, apart from hidden ones.");
    if (files.reduce((sum, [, file]) => sum + file.size, 0) > limit) {
      throw new Refusal(`That is past the upload limit of ${limit / 1e9} GB. Choose fewer files, or use “themery fit” in a terminal, which reads larger ones.`);
    }
    await USES[use](files);
  } catch (error) {
    tell(error.message, { problem: !error.cancelled });
  }
}

async function filesUnder(entry) {
  const answer = (call) => new Promise(call);
  if (entry.isFile) return [[entry.fullPath.slice(1), await answer(entry.file.bind(entry))]];
  const [reader, found] = [entry.createReader(), []];
  // Each call gives only some of the folder.
  for (let some; (some = await answer(reader.readEntries.bind(reader))).length; ) {
    found.push(...(await Promise.all(some.map(filesUnder))));
  }
  return found.flat();
}

function chosen(input) {
  const files = [...input.files].map((file) => [file.webkitRelativePath || file.name, file]);
  input.value = "";
  if (files.length) take(input.dataset.upload, files);
}

on("change", "[data-upload]", chosen);
// The form may be drawn again while the file dialog is open, and the old input then reaches no one.
on("click", "[data-upload]", (input) => {
  input.onchange = () => input.isConnected || chosen(input);
});

// A drop anywhere on the Start screen or a new project's form counts; elsewhere the browser would leave the page for it.
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    one("#drop")?.classList.toggle("target", type === "dragover");
    if (type !== "drop" || !one("#drop")) return;
    const dropped = [...event.dataTransfer.items]
      .filter((item) => item.kind === "file")
      .map((item) => [item.webkitGetAsEntry(), item.getAsFile()])
      .map(([entry, file]) => (entry ? filesUnder(entry) : [[file.name, file]]));
    take("start", Promise.all(dropped).then((lists) => lists.flat()));
  });
}
