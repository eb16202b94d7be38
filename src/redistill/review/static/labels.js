// A label is one class, or "" for none. With a separator it is a set of classes, joined by that.

export const form = { separator: null };

export const namesIn = (label) => (form.separator ? label.split(form.separator) : [label]).filter(Boolean);

export const inWords = (label) => namesIn(label).join(", ") || "no label";

export function outcome({ action, label, given }) {
  if (action !== "label") return action === "drop" ? "dropped" : "skipped";
  if (!form.separator) return label === given ? `kept ${label}` : given ? `${given} → ${label}` : `labelled ${label}`;
  return differences(given, label) || `kept ${inWords(label)}`;
}

export function differences(given, label) {
  const [before, after] = [namesIn(given), namesIn(label)];
  const added = after.filter((name) => !before.includes(name)).map((name) => `+${name}`);
  const removed = before.filter((name) => !after.includes(name)).map((name) => `−${name}`);
  return [...added, ...removed].join(" ");
}
