// A page of all the rows, as a table or a grid, and answers to many of them at once.

import { call } from "./api.js";
import { byId, chance, count, counted, element, named, showPager } from "./dom.js";
import { differences, form, inWords, outcome, rowName, toggled, toneOf } from "./labels.js";
import { Picker } from "./picker.js";
import { addressOf, narrow, place } from "./place.js";
import { glimpse } from "./row.js";

const PLACEHOLDERS = { class: "Or type one class for all", set: "Type a label", number: "Or type one value for all" };

const isAnswered = ({ earlier }) => Boolean(earlier) && earlier.action !== "skip";

export class RowList {
  // `selected` holds each chosen row as it was shown, so that what is saved is what was seen.
  constructor({ open, answer, complain }) {
    Object.assign(this, { open, selected: new Map(), page: null, anchor: 0, isGrid: true });
    // A row for which `labelOf` has no label is left as it is. So is one with an answer, unless that is asked for.
    const give = (labelOf, action = "label", replaces = byId("bulk-replace").checked) => {
      const open = [...this.selected.values()].filter((row) => replaces || !isAnswered(row));
      const rows = open.map((row) => [row.row, { action, label: labelOf(row), seen: row.seen }]);
      const given = rows.filter(([, { label }]) => label !== null);
      const left = { "as they have your answer": this.selected.size - open.length, "with no such label to take": rows.length - given.length };
      if (this.selected.size) answer(Object.fromEntries(given), action, left);
    };
    const withLabel = (name) => (row) => toggled(row.earlier?.label ?? row.given, name, byId("bulk-way").value === "add");
    this.picker = new Picker(byId("bulk-label"), (name) => (form.separator ? give(withLabel(name), "label", true) : give(() => name)));
    byId("bulk-keep").onclick = () => give(({ given }) => (given || form.separator ? given : null));
    byId("bulk-accept").onclick = () => give(({ suggested }) => suggested);
    byId("bulk-drop").onclick = () => give(() => "", "drop");
    byId("select-page").onchange = ({ target }) => this.select(this.page.rows, target.checked);
    byId("select-none").onclick = () => this.deselect();
    byId("select-all").onclick = () =>
      call(`selection?${new URLSearchParams(place.filters)}`).then(({ rows }) => this.select(rows, true), complain);
    byId("layout").onclick = () => {
      this.isGrid = !this.isGrid;
      this.show(this.page, this.picker.classes);
    };
  }

  show(page, classes) {
    const filters = addressOf("list", { ...place.filters, offset: "", sort: "" });
    if (filters !== this.filters) this.selected.clear(); // Nothing out of sight is answered by mistake.
    Object.assign(this, { page, filters });
    for (const row of page.rows) if (this.selected.has(row.row)) this.selected.set(row.row, row);
    const hasPictures = page.rows.some((row) => row.pictures);
    const isGrid = hasPictures && this.isGrid;
    Object.assign(byId("layout"), { hidden: !hasPictures, textContent: isGrid ? "As a table" : "As a grid" });
    byId("bulk-way").hidden = !form.separator;
    byId("bulk-label").parentElement.hidden = form.name === "tags";
    byId("rows").className = isGrid ? "grid" : `table ${form.name}`;
    byId("rows").replaceChildren(page.rows.length ? heading() : "", ...page.rows.map((row, at) => this.line(row, at)));
    this.picker.offer(classes, [], PLACEHOLDERS[form.name]);
    showPager(byId("list-pager"), page, (offset) => narrow({ offset }));
    this.mark();
  }

  select(rows, isChosen) {
    for (const row of rows) isChosen ? this.selected.set(row.row, row) : this.selected.delete(row.row);
    if (this.page) this.mark();
  }

  deselect() {
    this.selected.clear();
    this.picker.clear();
    if (this.page) this.mark();
  }

  mark() {
    const { selected, page } = this;
    const most = Math.min(page.total, page.mostSelected);
    const shown = page.rows.filter(({ row }) => selected.has(row)).length;
    byId("rows").querySelectorAll("input").forEach((box, at) => (box.checked = selected.has(page.rows[at].row)));
    Object.assign(byId("select-page"), { checked: shown > 0 && shown === page.rows.length, indeterminate: shown > 0 && shown < page.rows.length });
    byId("selected").textContent = selected.size ? `${count(selected.size)} selected` : `${count(page.total)} ${page.total === 1 ? "row" : "rows"}`;
    Object.assign(byId("select-all"), { hidden: selected.size >= most, textContent: `Select ${most < page.total ? "the first" : "all"} ${count(most)}` });
    byId("select-none").hidden = !selected.size;
    byId("bulk-answers").disabled = !selected.size;
    const answered = [...selected.values()].filter(isAnswered).length;
    byId("bulk-answered").hidden = !answered;
    byId("bulk-answered").lastChild.textContent = `Also replace ${counted(answered, "answer")} given before`;
    byId("bulk-replace").checked &&= answered > 0;
  }

  line(row, at) {
    const choose = ({ target, shiftKey }) => {
      const [from, to] = shiftKey ? [Math.min(this.anchor, at), Math.max(this.anchor, at)] : [at, at];
      this.anchor = at;
      this.select(this.page.rows.slice(from, to + 1), target.checked);
    };
    const box = element("input", { type: "checkbox", ariaLabel: `Select ${rowName(row)}`, onclick: choose });
    const suggestion = row.suggested === null ? "" : form.hasParts ? differences(row.given, row.suggested) : row.suggested;
    const own = row.ballots.filter(([annotator]) => annotator === place.filters.annotator).map((pair) => pair.join(": "));
    const item = element(
      "li",
      { className: row.flagged ? "flagged" : "" },
      element("label", { className: "box" }, box),
      element("button", { className: "open", title: `Open ${rowName(row)}`, onclick: () => this.open(row.row) }, ...glimpse(row)),
      element("span", { className: "given" }, named(inWords(row.given), row.given ? "" : "muted"), element("small", { className: "muted" }, own.join(", ") || row.votes)),
      element("span", { className: "verdict" }, row.earlier && named(answerTo(row), `answer ${toneOf(row.earlier, row.given)}`), suggestion && row.suggested !== row.earlier?.label && named(suggestion, "suggested")),
      element("span", { className: "odds" }, row.pWrong === null ? "" : chance(row.pWrong)),
    );
    item.dataset.id = row.id;
    return item;
  }
}

// The given label stands beside it, so a correction names only the new one.
function answerTo({ earlier, given }) {
  return earlier.action === "label" && !form.hasParts ? (earlier.label === given ? "kept" : earlier.label) : outcome(earlier, given);
}

function heading() {
  const cells = ["", "Row", "Given", "Suggested, or your answer", "Wrong"];
  return element("li", { className: "heading", ariaHidden: "true" }, ...cells.map((words) => element("span", {}, words)));
}
