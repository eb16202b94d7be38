// The row being asked about, and the rows like it.

import { breakable, byId, count, element } from "./dom.js";
import { inWords, outcome } from "./labels.js";

const REASONS = {
  random: ["Drawn at random", "It measures your labels, so the model's odds are hidden. Judge it afresh."],
  unsure: ["The model is unsure", "Your answer teaches it about rows like this one."],
};
const OTHER_REASON = ["Checked before", "A new answer replaces the earlier one."];
const LONG_TEXT = 280;
const FEW_PIXELS = 16;

export function showRow(card) {
  byId("question").hidden = !card;
  byId("done").hidden = Boolean(card);
  if (!card) return;
  const isRandom = card.reason === "random";
  const question = byId("question");
  question.className = isRandom ? "random" : "";
  question.dataset.id = card.id;
  [byId("reason").textContent, byId("because").textContent] = REASONS[card.reason] ?? OTHER_REASON;
  byId("row-id").textContent = /^\d+$/.test(card.id) ? `Row ${card.id}` : card.id;
  byId("earlier").textContent = card.earlier ? `Your answer was: ${outcome({ ...card, ...card.earlier })}` : "";
  byId("content").replaceChildren(...content(card));
  byId("content").scrollTop = 0;
  byId("votes").textContent = card.votes ? `Votes: ${card.votes}` : "";
  // The labels of similar rows share this row's consistent errors, and would lead the eye.
  byId("similar").open = !isRandom;
  byId("similar-note").textContent = isRandom ? "are folded for a random row" : "and their labels";
  byId("similar-rows").className = card.pictures && !card.texts.length ? "tiles" : "lines";
  byId("similar-rows").replaceChildren(...card.similar.map(similarRow));
}

export function glimpse(row) {
  const words = [...row.texts.map(([, text]) => text), ...row.values.map((pair) => pair.join(" "))];
  const isBare = !row.pictures && !words.length;
  return [
    row.pictures ? picture(row, 0, "?small") : "",
    element("span", { className: "words", dir: "auto" }, isBare ? `Row ${row.id}` : words.join(" · ")),
  ];
}

function content(card) {
  const pictures = Array.from({ length: card.pictures }, (_, number) => picture(card, number, ""));
  const isLong = card.texts.reduce((total, [, text]) => total + text.length, 0) > LONG_TEXT;
  const texts = card.texts.map(([name, text]) =>
    element(
      "p",
      { className: isLong ? "text long" : "text", dir: "auto" },
      card.texts.length > 1 && element("small", {}, name),
      text || element("span", { className: "muted" }, "(empty)"),
    ),
  );
  const values = card.values.map(([name, value]) =>
    element("div", {}, element("dt", {}, name), element("dd", { dir: "auto" }, value || "–")),
  );
  if (card.more) values.push(element("div", { className: "muted" }, `and ${count(card.more)} more`));
  const parts = [
    pictures.length && element("div", { className: "pictures" }, ...pictures),
    ...texts,
    values.length && element("dl", { className: "values" }, ...values),
  ].filter(Boolean);
  const bare = "This run has only embeddings. Add a column of text or picture paths to its table to see them here.";
  return parts.length ? parts : [element("p", { className: "muted" }, bare)];
}

function picture(row, number, query) {
  const image = element("img", { alt: `The picture of ${row.id}`, src: `/pictures/${row.row}/${number}${query}` });
  image.onload = () => image.classList.toggle("blocky", image.naturalWidth <= FEW_PIXELS);
  return image;
}

function similarRow(row) {
  const isChecked = row.checked !== null;
  const label = element("bdi", { className: isChecked ? "label checked" : "label" }, ...breakable(inWords(row.checked ?? row.given)));
  label.title = isChecked ? "Checked" : "Given, and perhaps wrong";
  return element("li", {}, ...glimpse(row), label);
}
