// The row being asked about, and the rows like it.

import { byId, chance, count, element, named } from "./dom.js";
import { inWords, outcome, rowName } from "./labels.js";

const LONG_TEXT = 280;
const FEW_PIXELS = 16;

function why(card, isOpened) {
  if (card.reason === "dispute") return ["To settle", `The answers so far are set aside, and yours will stand. ${card.answers ?? ""}`];
  if (card.reason === "overlap") return ["A second opinion", "Another reviewer has answered this row. Judge it afresh."];
  if (card.earlier && !isOpened) return ["Drawn now, and answered before", "You chose this row yourself then. Judge it afresh, so that it can count."];
  if (card.earlier && card.earlier.action !== "skip") return ["Answered before", "Skip or Esc leaves your answer as it is."];
  if (card.reason === "random") return ["Drawn at random", "It measures your labels, so the model's odds are hidden. Judge it afresh."];
  if (card.reason === "unsure" || card.reason === "doubtful") return ["Drawn by the model's doubt", "Doubtful rows come up most, and sure ones now and then. Your answer teaches it."];
  const odds = card.pWrong === null ? "" : `Chance that it is wrong: ${chance(card.pWrong)}.`;
  return [isOpened ? "You opened this row" : "A likely error", odds];
}

export function showRow(card, isOpened) {
  const isRandom = card.reason === "random" || card.reason === "overlap";
  const question = byId("question");
  question.className = card.reason;
  question.dataset.id = card.id;
  [byId("reason").textContent, byId("because").textContent] = why(card, isOpened);
  byId("back").hidden = !isOpened;
  byId("row-id").textContent = rowName(card).replace(/^row /, "Row ");
  byId("earlier").textContent = card.earlier ? `Your answer: ${outcome(card.earlier, card.given)}` : "";
  byId("why").textContent = card.why;
  byId("content").replaceChildren(...content(card));
  byId("content").scrollTop = 0;
  byId("votes").textContent = card.votes ? `Votes: ${card.votes}` : "";
  byId("votes").title = card.ballots.map((pair) => pair.join(": ")).join("\n");
  // The labels of similar rows share this row's consistent errors, and would lead the eye.
  byId("similar").open = !isRandom;
  byId("similar-note").textContent = isRandom ? "are folded for a random row" : "and their labels";
  byId("similar-rows").className = card.pictures && !card.texts.length ? "tiles" : "lines";
  showSimilar(card.similar ?? []);
}

export const showSimilar = (rows) => byId("similar-rows").replaceChildren(...rows.map(similarRow));

export function glimpse(row) {
  const words = [...row.texts.map(([, text]) => text), ...row.values.map((pair) => pair.join(" "))];
  return [
    row.pictures ? picture(row, 0, "?small") : "",
    element("span", { className: "words", dir: "auto" }, words.length || row.pictures ? words.join(" · ") : rowName(row)),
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
    element("div", {}, element("dt", {}, named(name)), element("dd", { dir: "auto" }, value || "–")),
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
  const label = named(inWords(row.checked ?? row.given), isChecked ? "label checked" : "label");
  label.title = isChecked ? "Checked" : "Given, and perhaps wrong";
  return element("li", {}, ...glimpse(row), label);
}
