// A label is text, and "" is none. By its form it is one class, a number, or a set of classes.

export const form = { name: "class", separator: null };

export const namesIn = (label) => (form.separator ? label.split(form.separator) : [label]).filter(Boolean);

export const toggled = (label, name, isOn) => [...namesIn(label).filter((other) => other !== name), ...(isOn ? [name] : [])].join(form.separator);

export const inWords = (label) => namesIn(label).join(", ") || "no label";

export const rowName = ({ id }) => (/^\d+$/.test(id) ? `row ${id}` : id);

export function outcome({ action, label }, given) {
  if (action !== "label") return action === "drop" ? "dropped" : "skipped";
  if (!form.separator) return label === given ? `kept ${label}` : given ? `${given} → ${label}` : `labelled ${label}`;
  return differences(given, label) || `kept ${inWords(label)}`;
}

export const toneOf = ({ action, label }, given) => (action !== "label" ? "muted" : label === given ? "kept" : "changed");

export function differences(given, label) {
  const [before, after] = [namesIn(given), namesIn(label)];
  const added = after.filter((name) => !before.includes(name)).map((name) => `+${name}`);
  const removed = before.filter((name) => !after.includes(name)).map((name) => `−${name}`);
  return [...added, ...removed].join(" ");
}
