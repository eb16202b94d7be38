// Choosing a class by typing any part of its name, or typing a number.

import { element, named } from "./dom.js";
import { form } from "./labels.js";

const plain = (name) => name.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().trim();
// "card arrival" and "cardarrival" are card_arrival, but -1 is not 1, nor 1-2 12.
const joined = (name) => plain(name).replace(/(?<=\p{L})[\s_-]+|(?<=\p{N})[\s_-]+(?=\p{L})/gu, (gap, at, all) => (at + gap.length < all.length ? "" : gap));
const wordsOf = (name) => plain(name.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2")).split(/[^\p{L}\p{N}]+/u).filter(Boolean);
const SAME_NAME = 1;

// Lower is better, and -1 is no match.
function closeness(name, typed) {
  const [whole, query, words, parts] = [joined(name), joined(typed), wordsOf(name), wordsOf(typed)];
  return [
    name === typed,
    whole === query,
    whole.startsWith(query),
    parts.length && parts.every((part) => words.some((word) => word.startsWith(part))),
    whole.includes(query) || (parts.length && parts.every((part) => whole.includes(part))),
    words.map((word) => word[0]).join("").startsWith(query),
  ].findIndex(Boolean);
}

const FAR = 3; // Times the span of the usual targets.

// A comma may be the decimal mark, or part the thousands.
function isFar(typed) {
  const [low, high] = form.usual;
  const reach = FAR * (high - low || Math.abs(high) || 1);
  const readings = [typed.replace(",", "."), typed.replaceAll(",", "")].map(Number).filter(Number.isFinite);
  return readings.some((value) => value < low - reach || value > high + reach);
}

export class Picker {
  constructor(input, choose) {
    Object.assign(this, { input, list: input.nextElementSibling, choose, classes: [], likely: [], options: [], active: 0 });
    Object.assign(input, { role: "combobox", autocomplete: "off", autocapitalize: "off", spellcheck: false });
    Object.assign(this.list, { role: "listbox", hidden: true });
    input.setAttribute("aria-controls", this.list.id);
    input.setAttribute("aria-expanded", "false");
    input.addEventListener("input", () => ((this.wasUsed = true), this.search()));
    input.addEventListener("keydown", (event) => this.press(event));
  }

  get isTyping() {
    return this.input.value !== "";
  }

  // `likely` holds the model's candidates, which win ties among the matches.
  offer(classes, likely, placeholder) {
    Object.assign(this, { classes, likely, wasUsed: false });
    this.input.placeholder = placeholder;
  }

  clear() {
    this.input.value = "";
    this.search();
  }

  press(event) {
    const act = {
      ArrowDown: () => this.move(1),
      ArrowUp: () => this.move(-1),
      Enter: () => this.options[this.active] && this.take(this.options[this.active]),
      Escape: () => this.clear(),
    }[event.key];
    if (!act || !this.isTyping || event.isComposing || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    event.stopPropagation();
    act();
  }

  // A number far from the others is asked about once.
  take(option) {
    if (!option.isOdd) return this.choose(option.name);
    const [low, high] = form.usual.map((end) => Number(end.toPrecision(3)));
    Object.assign(option, { isOdd: false, note: `Most targets are from ${low} to ${high}. Press Enter again to save ` });
    this.draw();
  }

  search() {
    const typed = this.input.value.trim();
    this.options = !typed ? [] : form.name === "number" ? [{ name: typed, note: "Save ", isOdd: isFar(typed) }] : this.matches(typed);
    // A new class is never the default, so that a slip of the finger cannot make one.
    this.active = this.options[0]?.isNew ? -1 : 0;
    this.draw();
  }

  matches(typed) {
    if (typed === "?" && !this.classes.includes("?")) return this.classes.map((name) => ({ name }));
    const rank = (name) => (this.likely.includes(name) ? 0 : 1);
    const found = this.classes
      .map((name) => ({ name, score: closeness(name, typed) }))
      .filter(({ score }) => score >= 0)
      .sort((a, b) => a.score - b.score || rank(a.name) - rank(b.name) || a.name.length - b.name.length);
    // It comes last, which is one step up however many classes match.
    if (!(found[0]?.score <= SAME_NAME)) found.push({ name: typed, isNew: true, note: "↑ Enter adds a new class: " });
    return found;
  }

  move(step) {
    this.active = (Math.max(this.active, step < 0 ? 0 : -1) + step + this.options.length) % this.options.length;
    this.draw();
  }

  draw() {
    const items = this.options.map(({ name, note, isNew }, place) =>
      element(
        "li",
        { id: `${this.list.id}-${place}`, className: isNew ? "new" : "", role: "option", ariaSelected: String(place === this.active), onclick: () => this.take(this.options[place]) },
        note && element("span", { className: "muted" }, note),
        named(name),
      ),
    );
    this.list.replaceChildren(...items);
    this.list.hidden = !items.length;
    this.input.ariaExpanded = String(items.length > 0);
    this.input.setAttribute("aria-activedescendant", items[this.active]?.id ?? "");
    items[this.active]?.scrollIntoView({ block: "nearest" });
  }
}
