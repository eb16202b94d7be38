// The two answers that the arrows give, and the classes that a click gives or toggles.

import { breakable, byId, chance, element, named } from "./dom.js";
import { differences, form, inWords, namesIn, toggled } from "./labels.js";

const MOST_HINTS = 12;

export class Choices {
  // `left` and `right` hold the labels that the arrows would save.
  constructor(pick) {
    Object.assign(this, { pick, card: null, classes: [], left: undefined, right: undefined });
  }

  get isEdited() {
    return Boolean(form.separator && this.card && differences(this.first, this.left));
  }

  show(card, classes) {
    Object.assign(this, { card, classes, toggled: [] });
    if (!card) return;
    this.chances = new Map(card.chances ?? []);
    // A set is edited from the answer that it has, so that one more label does not undo the others.
    this.first = form.separator ? (card.earlier?.label ?? card.given) : card.given || card.others[1];
    this.left = this.first;
    this.right = card.others[0];
    this.draw();
  }

  toggle(name) {
    this.left = toggled(this.left, name, !namesIn(this.left).includes(name));
    this.toggled.push(name);
    this.draw();
  }

  draw() {
    const [left, right, hints] = { class: this.forOneClass, set: this.forSets, number: this.forNumber }[form.name].call(this);
    showChoice(byId("keep"), left, this.left);
    showChoice(byId("accept"), right, this.right);
    const isPartial = this.classes.length > MOST_HINTS;
    byId("hints").classList.toggle("toggles", form.name === "set");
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

  forNumber() {
    return [`Keep the given value${this.odds(this.left)}`, "Accept the model's estimate", []];
  }

  hint(name) {
    const button = element("button", { tabIndex: -1, title: form.meanings.get(name) ?? "", onclick: () => this.pick(name) }, named(name));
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

function showChoice(button, title, label) {
  button.disabled = label === undefined;
  button.querySelector("small").textContent = button.disabled ? "Nothing to choose" : title;
  button.querySelector(".meaning").textContent = form.meanings.get(label) ?? "";
  button.querySelector("bdi").replaceChildren(...breakable(button.disabled ? "–" : inWords(label)));
}
