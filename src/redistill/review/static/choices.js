// The two answers that the arrows give, and the classes that a click gives or toggles.

import { breakable, byId, chance, element, named } from "./dom.js";
import { differences, form, inWords, namesIn, toggled } from "./labels.js";
import { SpanEditor } from "./spans.js";

const MOST_HINTS = 12;

export class Choices {
  // `left` and `right` hold the labels that the arrows would save.
  constructor(pick) {
    Object.assign(this, { pick, spans: new SpanEditor(), card: null, classes: [], left: undefined, right: undefined });
  }

  get isEdited() {
    return Boolean(form.hasParts && this.card && differences(this.first, this.left));
  }

  show(card, classes) {
    Object.assign(this, { card, classes, toggled: [] });
    if (!card) return;
    this.chances = new Map(card.chances ?? []);
    // A set is edited from the answer that it has, so that one more label does not undo the others.
    this.first = form.separator ? (card.earlier?.label ?? card.given) : card.given || card.others[1];
    if (form.name === "tags") this.first = card.earlier?.label ?? (card.given || card.others[0]);
    this.left = this.first;
    this.right = card.others.find((label) => form.name !== "tags" || label !== this.left);
    if (form.name === "tags") this.spans.show(this.left ?? "", card.flagged && card.chances ? this.right : null);
    this.draw();
  }

  // Add a class to the set or take it away, or give it to the selected words. There "" is no entity.
  toggle(name) {
    this.left = form.name === "tags" ? this.spans.tagged(name) : toggled(this.left, name, !namesIn(this.left).includes(name));
    this.toggled.push(name);
    this.draw();
  }

  draw() {
    const [left, right, hints] = { class: this.forOneClass, set: this.forSets, number: this.forNumber, tags: this.forTags }[form.name].call(this);
    showChoice(byId("keep"), left, this.left);
    showChoice(byId("accept"), right, this.right, form.name === "tags" && differences(this.first, this.right ?? ""));
    const isPartial = this.classes.length > MOST_HINTS;
    byId("hints").classList.toggle("toggles", form.hasParts);
    byId("hints").replaceChildren(
      ...hints.map((name) => this.hint(name)),
      isPartial ? element("span", { className: "muted" }, `Type ? for all ${this.classes.length}`) : "",
    );
  }

  forOneClass() {
    const { card, chances, left, right } = this;
    const hints = this.classes.length <= MOST_HINTS ? this.classes : card.others;
    const rest = hints.filter((name) => name !== left && name !== right);
    if (!card.given) return [`No label was given. Take the runner-up${this.odds(left)}`, `Accept the suggestion${this.odds(right)}`, rest];
    const other = chances.get(right) > chances.get(left) ? "suggestion" : "alternative";
    return [`Keep the ${card.votes ? "majority's" : "given"} label${this.odds(left)}`, `Accept the ${other}${this.odds(right)}`, rest];
  }

  forSets() {
    const { card, left, right } = this;
    const offered = this.classes.length <= MOST_HINTS ? this.classes : [...namesIn(card.given), ...namesIn(left), ...card.candidates];
    const change = differences(card.given, left);
    return [
      this.isEdited ? `Save, or press Enter: ${change || "as given"}` : change ? "Keep your answer" : "Keep the given labels",
      `Accept ${differences(card.given, right ?? "")}`,
      [...new Set([...offered, ...this.toggled])],
    ];
  }

  forTags() {
    const { card, left, right } = this;
    const kept = card.earlier?.label ? "Keep your answer" : card.given ? "Keep the given tags" : "No tags were given. Take the model's";
    const other = this.chances.get(right) > this.chances.get(this.first) ? "suggestion" : "alternative";
    const types = [...new Set([...this.classes.slice(0, MOST_HINTS), ...this.toggled.filter(Boolean)]), ""];
    return [this.isEdited ? "Save, or press Enter" : `${kept}${this.odds(left)}`, `Accept the ${other}${this.odds(right)}`, types];
  }

  forNumber() {
    return [`Keep the given value${this.odds(this.left)}`, "Accept the model's estimate", []];
  }

  hint(name) {
    const button = element("button", { tabIndex: -1, title: form.meanings.get(name) ?? "", onclick: () => this.pick(name) }, named(name || "No entity"));
    if (form.separator) {
      button.ariaPressed = String(namesIn(this.left).includes(name));
      button.append(element("span", { className: "muted" }, this.odds(name)));
    }
    return button;
  }

  odds(name) {
    return this.chances.has(name) ? ` · ${chance(this.chances.get(name))}` : "";
  }
}

function showChoice(button, title, label, words) {
  button.disabled = label === undefined;
  button.querySelector("small").textContent = button.disabled ? "Nothing to choose" : title;
  button.querySelector(".meaning").textContent = form.meanings.get(label) ?? "";
  button.querySelector("bdi").replaceChildren(...breakable(button.disabled ? "–" : words || inWords(label)));
}
