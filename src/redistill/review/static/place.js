// The view and its filters. They live in the address, so Back, reloading and bookmarks work.

import { byId, count, element } from "./dom.js";
import { form } from "./labels.js";

const VIEWS = ["teach", "fix", "list", "history"];
const NARROWING = ["label", "suggested", "annotator"];
const SEARCH_MILLISECONDS = 200;

const fields = byId("filters").elements;

export const place = {
  get view() {
    const name = location.hash.slice(1).split("?")[0];
    return VIEWS.includes(name) ? name : "teach";
  },
  get filters() {
    return Object.fromEntries(new URLSearchParams(location.hash.split("?")[1]));
  },
  get narrowing() {
    return Object.fromEntries(Object.entries(this.filters).filter(([name]) => NARROWING.includes(name)));
  },
  get isQueue() {
    return this.view === "teach" || this.view === "fix";
  },
};

export function addressOf(view, filters) {
  const query = String(new URLSearchParams(Object.entries(filters).filter(([, value]) => value)));
  return `#${view}${query && "?"}${query}`;
}

export function narrow(changes) {
  location.hash = addressOf(place.view, { ...place.filters, offset: "", ...changes });
}

export function offerFilters({ labels, confusions, annotators }) {
  const option = (value, words, rows) => element("option", { value }, rows === undefined ? words : `${words} (${count(rows)})`);
  fields.label.replaceChildren(option("", form.separator ? "Any label" : "Any class"), ...labels.map(([name, rows]) => option(name, name, rows)));
  fields.confusion.replaceChildren(
    option("", "Any confusion"),
    ...confusions.map(([label, suggested, rows]) => option(JSON.stringify([label, suggested]), `${label} → ${suggested}`, rows)),
  );
  fields.annotator.replaceChildren(option("", "Any annotator"), ...annotators.map(([name, rows]) => option(name, name, rows)));
}

export function showPlace(isOpened) {
  const { view, filters, narrowing } = place;
  for (const name of VIEWS) {
    Object.assign(byId(`to-${name}`), { href: addressOf(name, narrowing), ariaCurrent: name === view ? "page" : null });
  }
  for (const field of byId("filters").querySelectorAll("[data-views]")) {
    const value = field.name === "confusion" ? filters.suggested && JSON.stringify([filters.label, filters.suggested]) : filters[field.name];
    // A refit may leave a chosen confusion with no flagged row.
    if (value && field.name === "confusion" && ![...field.options].some((option) => option.value === value)) {
      field.append(element("option", { value }, `${filters.label} → ${filters.suggested} (0)`));
    }
    if (field !== document.activeElement || field.options) field.value = value ?? "";
    field.hidden = !field.dataset.views.includes(view) || field.options?.length < 2;
    field.classList.toggle("set", Boolean(value));
  }
  fields.show.querySelector("[value=outvoted]").hidden = !filters.annotator;
  byId("clear").hidden = !Object.keys(filters).some((name) => name !== "offset");
  byId("filters").hidden = isOpened || view === "history";
}

let searching;
fields.search.addEventListener("input", () => {
  clearTimeout(searching);
  searching = setTimeout(() => narrow({ search: fields.search.value }), SEARCH_MILLISECONDS);
});
byId("filters").addEventListener("submit", (event) => event.preventDefault());
byId("filters").addEventListener("change", ({ target: { name, value } }) => {
  if (name === "confusion") {
    const [label, suggested] = value ? JSON.parse(value) : [];
    narrow({ label, suggested });
  } else if (name !== "search") {
    const isOutvoted = name === "annotator" && !value && place.filters.show === "outvoted";
    narrow({ [name]: value, ...(name === "label" && { suggested: "" }), ...(isOutvoted && { show: "" }) });
  }
});
byId("clear").addEventListener("click", () => (location.hash = place.view));
