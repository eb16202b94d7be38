// The page moves on only when the server says that the answer is on the disk.

import { call } from "./api.js";
import { Choices } from "./choices.js";
import { byId } from "./dom.js";
import { listen } from "./keys.js";
import { form, outcome } from "./labels.js";
import { showPanel } from "./panel.js";
import { Picker } from "./picker.js";
import { showRow } from "./row.js";

const POLL_MILLISECONDS = 600;

let card = null;
let state = null;
let poll = null;
let isBusy = false;
const answered = []; // By this tab, so that it does not undo another tab's work first.

const picker = new Picker(pick);
const choices = new Choices(pick);
const commands = {
  keep: () => choices.left !== undefined && decide("label", choices.left),
  accept: () => choices.right !== undefined && decide("label", choices.right),
  skip: () => decide("skip"),
  drop: () => decide("drop"),
  undo,
  refit: () => refresh("refit", {}),
  export: exportCopy,
};

function pick(name) {
  if (!form.separator) return decide("label", name);
  if (card && !isBusy) choices.toggle(name);
  picker.clear();
  picker.input.focus({ preventScroll: true });
}

function show(answer) {
  state = answer;
  form.separator = state.separator;
  showPanel(state, (row) => move(`rows/${row}`));
  if ("card" in answer) {
    card = answer.card;
    showRow(card);
    choices.show(card, state.classes);
    picker.clear();
    picker.input.focus({ preventScroll: true });
  }
  picker.offer(state.classes, card);
  clearTimeout(poll);
  if (state.refit.stage) poll = setTimeout(refresh, POLL_MILLISECONDS, "overview");
}

function complain(sentence) {
  byId("fault").textContent = sentence;
  byId("fault").hidden = !sentence;
}

// Go to another row. A key pressed on the way is ignored: it was not meant for that row.
async function move(path, body, failure = "") {
  if (isBusy) return false;
  isBusy = document.body.ariaBusy = true;
  try {
    show(await call(path, body));
    complain("");
    return true;
  } catch (error) {
    complain(failure + error.message);
    return false;
  } finally {
    isBusy = document.body.ariaBusy = false;
  }
}

async function refresh(path, body) {
  try {
    show(await call(path, body));
  } catch (error) {
    complain(error.message);
  }
}

async function decide(action, label = "") {
  if (!card) return;
  const { row, reason, given } = card;
  if (await move("decide", { row, action, label, reason }, "Not saved. ")) {
    answered.push(row);
    byId("last").textContent = `Saved: ${outcome({ action, label, given })}`;
  }
}

async function undo() {
  const row = answered.at(-1) ?? state?.recent[0]?.row;
  if (row && (await move("undo", { row }, "Not undone. "))) {
    answered.pop();
    byId("last").textContent = "Taken back";
  }
}

async function exportCopy() {
  const status = byId("export-status");
  byId("export").disabled = true;
  status.textContent = "Writing…";
  status.textContent = await call("export", {}).then((answer) => answer.message, (error) => error.message);
  byId("export").disabled = false;
}

// Another tab may have answered this row while this one was out of sight.
async function catchUp() {
  const decided = ({ tally }) => tally.checked + tally.dropped + tally.skipped;
  const before = state;
  await refresh("overview");
  if (before && decided(before) !== decided(state)) move("next", {});
}

for (const [name, command] of Object.entries(commands)) {
  byId(name).addEventListener("click", () => {
    picker.input.focus({ preventScroll: true });
    command();
  });
}
listen(picker, {
  ...commands,
  save: () => choices.isEdited && commands.keep(),
  reset: () => choices.show(card, choices.classes),
});
document.addEventListener("visibilitychange", () => document.hidden || catchUp());
move("next", {});
