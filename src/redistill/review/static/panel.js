// The side panel: how far the review is, and what it has bought.

import { byId, count, element, percent } from "./dom.js";
import { form, outcome } from "./labels.js";
import { glimpse } from "./row.js";

const ROUND = 100;
const WORTH_A_REFIT = 25;

export function showPanel(state, revisit) {
  document.title = `${state.title}: review`;
  byId("title").textContent = state.title;
  byId("warnings").replaceChildren(...state.warnings.map((text) => element("p", { className: "warning" }, text)));
  byId("export").hidden = !state.exportable;
  showTally(state.tally);
  showFigures(state);
  showRefit(state);
  byId("history").hidden = !state.recent.length;
  byId("recent").replaceChildren(...state.recent.map((row) => recentRow(row, revisit)));
}

function showTally({ rows, checked, changed, filled, dropped, skipped }) {
  const goal = Math.min(ROUND * Math.max(Math.ceil(checked / ROUND), 1), rows);
  byId("checked").textContent = count(checked);
  byId("goal").textContent = checked < goal ? `· ${count(goal - checked)} to reach ${count(goal)}` : "";
  Object.assign(byId("progress"), { max: goal, value: checked });
  const parts = { kept: checked - changed - filled, corrected: changed, labelled: filled, dropped, skipped };
  const said = Object.entries(parts).filter(([, number]) => number).map(([name, number]) => `${count(number)} ${name}`);
  byId("counts").textContent = said.join(" · ") || `Of ${count(rows)} rows. Each answer is saved at once.`;
}

function showFigures({ figures, firstFigures, tally }) {
  const { checks, testScore } = figures;
  const [tested, right, wrong] = form.separator
    ? ["Test mean AP", "All labels right", "Faulty rows"]
    : ["Test accuracy", "True accuracy", "Wrong labels"];
  const range = ({ low, high }) => `${percent(low)} to ${percent(high)}`;
  const lines = [];
  if (testScore != null) {
    const first = firstFigures.testScore ?? testScore;
    lines.push([tested, percent(testScore, 1), first === testScore ? "" : `${percent(first, 1)} when this review began`]);
  }
  if (checks?.accuracy) {
    const { accuracy, unchecked_accuracy: before } = checks;
    lines.push([right, percent(accuracy.value), range(accuracy) + (before ? `; ${percent(before.value)} without checks` : "")]);
  }
  if (checks?.noise_rate) {
    lines.push([wrong, percent(checks.noise_rate.value), range(checks.noise_rate)]);
  } else if (tally.sampledLabelled) {
    lines.push([wrong, `${tally.sampledWrong} of ${tally.sampledLabelled}`, "among the random rows so far"]);
  }
  byId("figures").replaceChildren(
    ...lines.map(([name, value, detail]) =>
      element("div", {}, element("dt", {}, name), element("dd", {}, value), detail && element("dd", { className: "muted small" }, detail)),
    ),
  );
  const lacking = tally.fewestSampled - tally.sampled;
  byId("basis").textContent = checks?.accuracy
    ? `Ranges are 95% intervals, from ${count(checks.sampled)} random rows at the last fit.`
    : lacking > 0
      ? `After ${lacking} more random ${lacking > 1 ? "rows" : "row"}, a refit measures the true accuracy.`
      : "Refit to measure the true accuracy.";
}

function showRefit({ refit, unfitted }) {
  const status = byId("refit-status");
  byId("refit").disabled = Boolean(refit.stage);
  byId("refit").classList.toggle("due", unfitted >= WORTH_A_REFIT && !refit.stage);
  status.className = refit.error ? "small bad" : "small muted";
  if (refit.stage) {
    status.replaceChildren(element("progress", { max: refit.total, value: refit.done }), `${refit.stage}. You can go on meanwhile.`);
  } else {
    status.textContent = refit.error ?? (unfitted ? `Answers the model has not seen: ${count(unfitted)}` : "The model is up to date.");
  }
}

function recentRow(row, revisit) {
  const kind = row.action !== "label" ? "muted" : row.label === row.given ? "kept" : "changed";
  const [image, words] = glimpse(row);
  const lines = element("span", {}, words, element("bdi", { className: kind }, outcome(row)));
  return element("li", {}, element("button", { onclick: () => revisit(row.row) }, image, lines));
}
