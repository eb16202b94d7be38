// The page moves on only when the server says that the answer is on the disk.

import { call } from "./api.js";
import { Choices } from "./choices.js";
import { byId, counted } from "./dom.js";
import { showHistory, showRecent } from "./history.js";
import { listen } from "./keys.js";
import { form, outcome, rowName } from "./labels.js";
import { RowList } from "./list.js";
import { showPanel } from "./panel.js";
import { Picker } from "./picker.js";
import { offerFilters, place, showPlace } from "./place.js";
import { showRow, showSimilar } from "./row.js";

const POLL_MILLISECONDS = 600;
const PLACEHOLDERS = {
  class: "Neither? Just type another class",
  set: "Type a label and Enter to add or remove it",
  number: "Neither? Just type the right value",
  tags: "Select words, then type their type and Enter",
};

let state = null;
let card = null;
let isOpened = false; // The card was picked, and lies over the view until it is answered or left.
let isFiltering = false; // By keys, which must go on to mean the filter.
let address = location.href;
let scrolled = 0;
let poll = null;
let work = Promise.resolve();
let pending = 0;
// Steps of this tab, so that it does not undo another tab's work first.
const [done, undone] = [[], []];

const picker = new Picker(byId("search"), pick);
const choices = new Choices(pick);
const list = new RowList({ open, answer: answerMany, complain: (error) => complain(error.message) });
const commands = {
  keep: () => choices.left !== undefined && decide("label", choices.left),
  accept: () => choices.right !== undefined && decide("label", choices.right),
  skip: () => (isOpened ? queue(load) : decide("skip")),
  drop: () => decide("drop"),
  back: () => (choices.isEdited || choices.spans.range ? choices.show(card, state.classes) : isOpened && queue(load)),
  undo,
  redo,
  refit: () => refresh("refit", {}),
  export: exportCopy,
};

// Requests that change what is shown run one at a time, in order.
function queue(task, failure = "") {
  pending += 1;
  document.body.ariaBusy = true;
  work = work
    .then(() => (complain(""), task()))
    .catch((error) => complain(failure + error.message))
    .finally(() => (document.body.ariaBusy = (pending -= 1) > 0));
}

// A key pressed while the page is moving is ignored: it was not meant for the row that comes.
const whenIdle = (task, failure) => pending || queue(task, failure);

const say = (sentence) => (byId("last").textContent = sentence);

function complain(sentence) {
  byId("fault").textContent = sentence;
  byId("fault").hidden = !sentence;
}

async function showState(reply) {
  const isRefitted = ["fits", "learnt", "classes"].some((key) => String(state?.[key]) !== String(reply[key]));
  state = reply;
  Object.assign(form, { name: state.form, separator: state.separator, usual: state.usual, meanings: new Map(state.codebook.map((one) => [one.name, one.description])) });
  if (isRefitted) offerFilters(await call("facets"));
  showPlace(isOpened);
  showPanel(state);
  showRecent(state.recent, open);
  if (document.activeElement !== byId("reviewer")) byId("reviewer").value = state.reviewer;
  byId("undo").disabled = !state.lastStep;
  byId("redo").disabled = !undone.length;
  clearTimeout(poll);
  if (state.refit.stage) poll = setTimeout(refresh, POLL_MILLISECONDS, "overview");
}

function reveal(section) {
  for (const name of ["question", "done", "list", "history"]) byId(name).hidden = name !== section;
}

async function showCard(reply, opened) {
  if (opened && !isOpened) scrolled = scrollY;
  if (opened && !history.state?.isRow) history.pushState({ isRow: true }, "");
  [card, isOpened] = [reply.card, opened];
  await showState(reply);
  reveal(card ? "question" : "done");
  if (card) showRow(card, isOpened);
  choices.show(card, state.classes);
  picker.clear();
  if (!card) return ([byId("done-title").textContent, byId("done-words").textContent] = ending());
  byId("span-keys").hidden = form.name !== "tags";
  const { row } = card;
  if (!card.similar) call(`rows/${row}/similar`).then(({ similar }) => card?.row === row && showSimilar(similar), (error) => complain(error.message));
  picker.offer(state.classes, card.candidates, PLACEHOLDERS[form.name]);
  // The keys act on this row, so it must be the one in view.
  const { top } = byId("question").getBoundingClientRect();
  if (isFiltering && document.activeElement.closest("#filters")) return;
  if (top < 0 || top > innerHeight / 2) byId("question").scrollIntoView();
  focus();
}

function ending() {
  const isNarrowed = Object.keys(place.narrowing).length > 0;
  const next = isNarrowed ? "Clear the filters to go on with the other rows." : "Refit to use your answers, and export a corrected copy.";
  if (place.view === "fix") return [`No flagged row is left${isNarrowed ? " here" : ""}`, `${next} A refit may flag more.`];
  return [`Every row ${isNarrowed ? "here " : ""}is decided`, next];
}

// On a touch screen, focus would raise the keyboard over the row.
const focus = () => (matchMedia("(hover: none)").matches ? document.activeElement.blur() : picker.input.focus({ preventScroll: true }));

const asking = () => ({ mode: place.isQueue ? place.view : "none", filters: place.narrowing });

async function load() {
  if (place.isQueue) return showCard(await call("next", asking()), false);
  const { view, filters } = place;
  const [{ page, ...reply }, wasOpened] = [await call(`${view}?${new URLSearchParams(filters)}`), isOpened];
  [card, isOpened] = [null, false];
  await showState(reply);
  view === "list" ? list.show(page, state.classes) : showHistory(page, open);
  reveal(view);
  if (wasOpened) scrollTo(0, scrolled);
}

function open(row) {
  queue(async () => showCard(await call(`rows/${row}`), true));
}

async function refresh(path, body) {
  try {
    const [fits, reply] = [state?.fits, await call(path, body)];
    await showState(reply);
    if (reply.fits !== fits && !card && !list.selected.size) queue(load);
  } catch (error) {
    complain(error.message);
  }
}

function pick(name) {
  if (!form.hasParts) return decide("label", name);
  const lacksWords = form.name === "tags" && !choices.spans.range;
  complain(lacksWords ? "Select the words first: click them, or press Ctrl and an arrow." : "");
  if (card && !pending && !lacksWords) choices.toggle(name);
  picker.clear();
  focus();
}

function aboutNew(known, classes) {
  const added = classes.filter((name) => !known.includes(name));
  return added.length ? `. New class: ${added.join(", ")}` : "";
}

function remember(step) {
  if (!step) return;
  done.push(step);
  undone.length = 0;
}

function decide(action, label = "") {
  if (!card) return;
  const { row, reason, given, seen } = card;
  whenIdle(async () => {
    const [name, known] = [rowName(card), state.classes];
    const reply = await call("decide", { ...asking(), row, action, label, reason, seen }).catch(async (error) => {
      if (error.reply?.card) await showCard(error.reply, true); // Another window was first.
      throw error;
    });
    remember(reply.step);
    list.select([{ row }], false);
    say((reply.saved ? `Saved: ${outcome(reply.saved, given)} (${name})` : `Left as it was (${name})`) + aboutNew(known, reply.classes));
    await (place.isQueue ? showCard(reply, false) : load());
  }, "Not saved. ");
}

function answerMany(rows, action, left) {
  whenIdle(async () => {
    const { step, answered, notice } = await call("decide-many", { rows });
    remember(step);
    list.deselect();
    const [known, reasons] = [state.classes, Object.entries(left).map(([why, number]) => (number ? `. Left, ${why}: ${counted(number, "row")}` : ""))];
    await load();
    say(`Saved: ${counted(answered, "row")}${action === "drop" ? " dropped" : ""}${reasons.join("")}${aboutNew(known, state.classes)}`);
    complain(notice);
  }, "Not saved. ");
}

function undo() {
  whenIdle(async () => {
    const step = done.at(-1) ?? state.lastStep;
    if (!step) return;
    const reply = await call("undo", { step }).catch((error) => {
      if (error.reply) done.pop(); // It cannot be undone, and must not block the steps before it.
      throw error;
    });
    done.pop();
    undone.push(step);
    list.deselect();
    const { card: row, taken, rows } = reply;
    const now = row.earlier ? `It is back to: ${outcome(row.earlier, row.given)}` : "It has no answer now";
    say(rows > 1 ? `Undid the answer to ${counted(rows, "row")}` : `Undid: ${outcome(taken, row.given)} (${rowName(row)}). ${now}`);
    await (place.isQueue && rows === 1 ? showCard(reply, Boolean(row.earlier) || row.reason === "picked") : load());
  }, "Not undone. ");
}

function redo() {
  whenIdle(async () => {
    if (!undone.length) return;
    const { card: row, rows, step } = await call("redo", { step: undone.at(-1) }).catch((error) => {
      if (error.reply) undone.pop();
      throw error;
    });
    undone.pop();
    done.push(step);
    list.deselect();
    say(rows > 1 ? `Redid the answer to ${counted(rows, "row")}` : `Redid: ${outcome(row.earlier, row.given)} (${rowName(row)})`);
    await load();
  }, "Not redone. ");
}

async function exportCopy() {
  byId("export").disabled = true;
  byId("export-status").textContent = "Writing…";
  const said = await call("export", {}).then((reply) => reply.message, (error) => error.message);
  await refresh("overview");
  byId("export-status").textContent = said;
  byId("export").disabled = false;
  byId("export-status").scrollIntoView({ block: "nearest" });
}

// Another tab may have answered while this one was out of sight.
async function catchUp() {
  const before = state?.revision;
  await refresh("overview");
  if (before !== state?.revision && !isOpened && !choices.isEdited && !list.selected.size) queue(load);
}

for (const [name, command] of Object.entries({ ...commands, "round-refit": commands.refit })) {
  byId(name).addEventListener("click", () => {
    if (card) focus();
    command();
  });
}
// Typing a name answers nothing.
byId("reviewer").addEventListener("keydown", (event) => (event.stopPropagation(), event.key === "Enter" && focus()));
byId("reviewer").addEventListener("input", ({ target }) => (sessionStorage.reviewer = target.value));
listen(picker, choices.spans, { ...commands, untag: () => pick(""), save: () => choices.isEdited && commands.keep() });
document.addEventListener("visibilitychange", () => document.hidden || catchUp());
for (const kind of ["keydown", "pointerdown"]) byId("filters").addEventListener(kind, () => (isFiltering = kind === "keydown"));
// An opened row has an entry of its own in the history. Once it is closed, Back passes over that.
addEventListener("popstate", () => location.href === address && (isOpened ? queue(load) : history.back()));
addEventListener("hashchange", () => {
  address = location.href;
  scrolled = 0;
  queue(() => load().then(() => scrollTo(0, 0)));
});
// A link to the view that is shown changes no address, but must still close an opened row.
document.querySelector("nav").addEventListener("click", (event) => event.target.closest("a")?.href === location.href && (event.preventDefault(), queue(load)));
queue(load);
