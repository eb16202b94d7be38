// The side panel: how far the review is, and what it has bought.

import { byId, count, element, named } from "./dom.js";

const WORTH_A_REFIT = 25;

export function showPanel(state) {
  document.title = `${state.title}: review`;
  byId("title").textContent = state.title;
  byId("left-to-fix").textContent = count(state.tally.suspects);
  byId("warnings").replaceChildren(...state.warnings.map((text) => element("p", { className: "warning" }, text)));
  showTally(state.tally);
  showGains(state.gains);
  showRefit(state);
  showExport(state);
  if (!byId("definitions").hasChildNodes()) showCodebook(state.codebook);
}

function showCodebook(entries) {
  const inWords = ({ description, examples }) => [description, ...examples.map((example) => `“${example}”`)].join(" ");
  byId("codebook").hidden = !entries.length;
  byId("definitions").append(...entries.flatMap((entry) => [element("dt", {}, named(entry.name)), element("dd", { dir: "auto" }, inWords(entry))]));
}

function showTally({ rows, checked, changed, filled, dropped, skipped, goal, round }) {
  byId("checked").textContent = count(checked);
  byId("goal").textContent = checked < goal ? `· ${count(goal - checked)} to end round ${round}` : "";
  Object.assign(byId("progress"), { max: goal, value: checked });
  const parts = { kept: checked - changed - filled, corrected: changed, labelled: filled, dropped, skipped };
  const said = Object.entries(parts).filter(([, number]) => number).map(([name, number]) => `${count(number)} ${name}`);
  byId("counts").textContent = said.join(" · ") || `Of ${count(rows)} rows. Each answer is saved at once.`;
}

function showGains({ sentence, figures, basis, advice }) {
  byId("advice").textContent = advice;
  byId("bought").textContent = sentence;
  byId("basis").textContent = basis;
  byId("figures").replaceChildren(
    ...figures.map(([name, value, detail]) =>
      element("div", {}, element("dt", {}, name), element("dd", {}, value), detail && element("dd", { className: "muted small" }, detail)),
    ),
  );
}

function showRefit({ refit, unfitted, learnt, roundDone }) {
  const status = byId("refit-status");
  byId("round").hidden = !roundDone || Boolean(refit.stage);
  byId("round-words").textContent = roundDone;
  byId("refit").disabled = Boolean(refit.stage);
  byId("refit").classList.toggle("due", unfitted >= WORTH_A_REFIT && !refit.stage);
  status.className = refit.error ? "small bad" : "small muted";
  if (refit.stage) {
    status.replaceChildren(element("progress", { max: refit.total, value: refit.done }), `${refit.stage}. You can go on meanwhile.`);
  } else {
    const heard = learnt ? `. The questions have learnt from ${count(learnt)}.` : "";
    status.textContent = refit.error ?? (unfitted ? `Answers the model has not seen: ${count(unfitted)}${heard}` : "The model is up to date.");
  }
}

function showExport({ exportable, exported, areVotes }) {
  byId("of-votes").hidden = !(areVotes && exportable);
  byId("export").hidden = !exportable;
  byId("export").classList.toggle("due", Boolean(exported?.isStale));
  if (exported?.isStale) byId("export-status").textContent = "";
  const link = (name, words) => element("a", { href: `/exports/${encodeURIComponent(name)}`, download: "" }, words);
  byId("exported").replaceChildren(
    ...(exported
      ? [
          link(exported.name, `Download ${exported.name}`),
          " · ",
          link(exported.changes, "its changes"),
          element("b", { className: exported.isStale ? "changed" : "kept" }, exported.isStale ? "Out of date: export again." : "It has every answer."),
        ]
      : []),
  );
}
