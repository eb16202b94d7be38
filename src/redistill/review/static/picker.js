// Choosing a class by typing any part of its name.

import { byId, element } from "./dom.js";
import { form } from "./labels.js";

const MOST_MATCHES = 8;

const plain = (name) => name.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().trim();
const wordsOf = (name) => plain(name.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2")).split(/[^\p{L}\p{N}]+/u).filter(Boolean);

// Lower is better, and -1 is no match.
function closeness(name, typed) {
  const [whole, query, words, parts] = [plain(name), plain(typed), wordsOf(name), wordsOf(typed)];
  return [
    name === typed.trim(),
    whole === query,
    whole.startsWith(query),
    parts.length && parts.every((part) => words.some((word) => word.startsWith(part))),
    whole.includes(query) || (parts.length && parts.every((part) => whole.includes(part))),
    words.map((word) => word[0]).join("").startsWith(query),
  ].findIndex(Boolean);
}

export class Picker {
  constructor(choose) {
    Object.assign(this, { choose, classes: [], likely: [], options: [], active: 0 });
    this.input = byId("search");
    this.input.addEventListener("input", () => this.search());
  }

  get isTyping() {
    return this.input.value !== "";
  }

  // `likely` holds the model's candidates, which win ties among the matches.
  offer(classes, card) {
    this.classes = classes;
    this.likely = card?.candidates ?? [];
    this.input.placeholder = form.separator ? "Type a label and Enter to add or remove it" : "Neither? Just type another class";
  }

  clear() {
    this.input.value = "";
    this.search();
  }

  search() {
    const typed = this.input.value;
    const isListing = typed === "?" && !this.classes.includes("?");
    const rank = (name) => (this.likely.includes(name) ? 0 : 1);
    const found = this.classes
      .map((name) => ({ name, score: closeness(name, typed) }))
      .filter(({ score }) => score >= 0)
      .sort((a, b) => a.score - b.score || rank(a.name) - rank(b.name) || a.name.length - b.name.length);
    this.options = isListing ? this.classes.map((name) => ({ name })) : typed.trim() ? found.slice(0, MOST_MATCHES) : [];
    // A new class is never the default, so that a slip of the finger cannot make one.
    this.active = this.options.length ? 0 : -1;
    if (typed.trim() && !isListing && !(found[0]?.score <= 1)) this.options.push({ name: typed.trim(), isNew: true });
    this.draw();
  }

  move(step) {
    this.active = (Math.max(this.active, step < 0 ? 0 : -1) + step + this.options.length) % this.options.length;
    this.draw();
  }

  confirm() {
    if (this.options[this.active]) this.choose(this.options[this.active].name);
  }

  draw() {
    const items = this.options.map(({ name, isNew }, place) =>
      element(
        "li",
        { id: `match-${place}`, role: "option", ariaSelected: String(place === this.active), onclick: () => this.choose(name) },
        isNew && element("span", { className: "muted" }, this.active < 0 ? "No such class. Press ↓ then Enter to add " : "Add a new class: "),
        element("bdi", {}, name),
      ),
    );
    byId("matches").replaceChildren(...items);
    byId("matches").hidden = !items.length;
    this.input.ariaExpanded = String(items.length > 0);
    this.input.setAttribute("aria-activedescendant", items[this.active]?.id ?? "");
    items[this.active]?.scrollIntoView({ block: "nearest" });
  }
}
