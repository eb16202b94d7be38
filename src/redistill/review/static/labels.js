// A label is text, and "" is none. By its form it is one class, a number, a set of classes or a tagged sentence.

import { entitiesIn } from "./tags.js";

export const form = {
  name: "class",
  separator: null,
  // Such a label is edited part by part, and then saved.
  get hasParts() {
    return this.name === "set" || this.name === "tags";
  },
};

const partsOf = (label) => (form.name === "tags" ? entitiesIn(label) : new Map(namesIn(label).map((name) => [name, name])));

export const namesIn = (label) => (form.separator ? label.split(form.separator) : [label]).filter(Boolean);

export const toggled = (label, name, isOn) => [...namesIn(label).filter((other) => other !== name), ...(isOn ? [name] : [])].join(form.separator);

export const inWords = (label) => [...partsOf(label).values()].join(", ") || (form.name === "tags" && label ? "no entity" : "no label");

export const rowName = ({ id }) => (/^\d+$/.test(id) ? `row ${id}` : id);

export function outcome({ action, label }, given) {
  if (action !== "label") return action === "drop" ? "dropped" : "skipped";
  if (!form.hasParts) return label === given ? `kept ${label}` : given ? `${given} → ${label}` : `labelled ${label}`;
  return differences(given, label) || `kept ${inWords(label)}`;
}

export const toneOf = ({ action, label }, given) => (action !== "label" ? "muted" : label === given ? "kept" : "changed");

export function differences(given, label) {
  const [before, after] = [partsOf(given), partsOf(label)];
  const only = (own, others, sign) => [...own].filter(([key]) => !others.has(key)).map(([, words]) => sign + words);
  return [...only(after, before, "+"), ...only(before, after, "−")].join(" ");
}
