// The sentence being asked about. Words are selected by mouse or by keys, and then given a type.

import { byId, element } from "./dom.js";
import { parse, write } from "./tags.js";

export class SpanEditor {
  // The selection runs between the words `anchor` and `head`, in either order.
  constructor() {
    Object.assign(this, { words: [], entities: [], anchor: null, head: null, isDragging: false });
    const content = byId("content");
    const wordAt = ({ clientX, clientY }) => document.elementFromPoint(clientX, clientY)?.closest("[data-word]")?.dataset.word;
    content.addEventListener("pointerdown", (event) => {
      const word = wordAt(event);
      if (word === undefined || event.button) return;
      event.preventDefault();
      this.isDragging = Number(word);
      // A touch has no Shift key, so there a second word extends the first.
      const extend = event.shiftKey || (event.pointerType === "touch" && this.anchor === this.head);
      extend && this.anchor !== null ? this.select(this.anchor, Number(word)) : this.selectAround(Number(word));
    });
    content.addEventListener("pointermove", (event) => {
      const word = wordAt(event);
      if (this.isDragging !== false && word !== undefined && Number(word) !== this.isDragging) this.select(this.isDragging, Number(word));
    });
    for (const ending of ["pointerup", "pointercancel"]) addEventListener(ending, () => (this.isDragging = false));
  }

  get range() {
    return this.anchor === null ? null : [Math.min(this.anchor, this.head), Math.max(this.anchor, this.head) + 1];
  }

  show(label, suggestion) {
    Object.assign(this, parse(label), { anchor: null, head: null, suggested: parse(suggestion ?? label).entities });
    this.draw();
  }

  // Return the label with the selection as an entity of this type, or as none.
  tagged(type) {
    const [start, stop] = this.range;
    const others = this.entities.filter((other) => other.stop <= start || stop <= other.start);
    this.entities = [...others, ...(type ? [{ start, stop, type: type.trim().replace(/[\s/]+/gu, "_") }] : [])];
    this.draw();
    return write(this.words, this.entities);
  }

  move(step) {
    const [start, stop] = this.range ?? (step > 0 ? [0, 0] : [this.words.length]);
    this.selectAround(this.within(step > 0 ? stop : start - 1));
  }

  extend(step) {
    this.range ? this.select(this.anchor, this.within(this.head + step)) : this.move(step);
  }

  within(word) {
    return Math.min(Math.max(word, 0), this.words.length - 1);
  }

  selectAround(word) {
    const entity = this.entities.find(({ start, stop }) => start <= word && word < stop);
    this.select(entity?.start ?? word, entity ? entity.stop - 1 : word);
  }

  select(anchor, head) {
    Object.assign(this, { anchor, head });
    const [start, stop] = this.range ?? [0, 0];
    for (const [at, word] of byId("content").querySelectorAll("[data-word]").entries()) {
      word.classList.toggle("selected", start <= at && at < stop);
      if (at === head && this.isDragging === false) word.scrollIntoView({ block: "nearest" });
    }
  }

  draw() {
    const tagOf = (entities, at) => entities.filter(({ start, stop }) => start <= at && at < stop).map(({ start, type }) => `${start === at} ${type}`)[0];
    const word = (at) => {
      const made = element("span", { className: tagOf(this.entities, at) === tagOf(this.suggested, at) ? "" : "doubted" }, this.words[at]);
      made.dataset.word = at;
      return [made, " "];
    };
    const parts = [];
    for (let at = 0; at < this.words.length; ) {
      const entity = this.entities.find(({ start }) => start === at);
      const own = Array.from({ length: (entity?.stop ?? at + 1) - at }, (_, place) => word(at + place)).flat();
      parts.push(...(entity ? [element("mark", {}, ...own, element("small", {}, entity.type)), " "] : own));
      at = entity?.stop ?? at + 1;
    }
    const scrolled = byId("content").scrollTop;
    byId("content").replaceChildren(element("p", { className: `text sentence${this.words.length > 45 ? " long" : ""}`, dir: "auto" }, ...parts));
    byId("content").scrollTop = scrolled;
    this.select(this.anchor, this.head);
  }
}
