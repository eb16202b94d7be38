// The answers given so far: the latest few beside the question, and all of them as a view.

import { byId, count, element, named, showPager } from "./dom.js";
import { outcome, toneOf } from "./labels.js";
import { narrow } from "./place.js";
import { glimpse } from "./row.js";

const HOW = { random: "drawn at random", unsure: "drawn by doubt", doubtful: "drawn by doubt", suspect: "a likely error", picked: "picked", imported: "from --checked" };

export function showRecent(rows, open) {
  byId("latest").hidden = !rows.length;
  byId("recent").replaceChildren(
    ...rows.map((row) => {
      const [image, words] = glimpse(row);
      const lines = element("span", {}, words, element("bdi", { className: toneOf(row, row.given) }, outcome(row, row.given)));
      return element("li", {}, element("button", { onclick: () => open(row.row) }, image, lines));
    }),
  );
}

export function showHistory(page, open) {
  byId("answers").replaceChildren(
    ...page.rows.map((row) => {
      const when = new Date(row.time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
      const how = row.together > 1 ? `one of ${count(row.together)} at once` : HOW[row.reason];
      const item = element(
        "li",
        { className: row.fate },
        element("button", { className: "open", onclick: () => open(row.row) }, ...glimpse(row)),
        element("span", {}, named(outcome(row, row.given), `answer ${toneOf(row, row.given)}`), row.fate !== "stands" && element("small", { className: "muted" }, row.fate)),
        element("span", { className: "muted small" }, when, element("small", {}, how)),
      );
      item.dataset.id = row.id;
      return item;
    }),
  );
  showPager(byId("history-pager"), page, (offset) => narrow({ offset }));
}
