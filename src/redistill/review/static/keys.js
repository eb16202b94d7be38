// Letters always type a class, so no name can set off a command. The arrows answer.

import { byId } from "./dom.js";
import { form } from "./labels.js";

const PRESSES = { ArrowLeft: "keep", ArrowRight: "accept", ArrowDown: "skip", ArrowUp: "undo", Delete: "drop", Escape: "back" };
const SHIFTED = { ArrowDown: "drop", ArrowUp: "redo" };

function isInView() {
  const { top, bottom, height } = byId("content").getBoundingClientRect();
  const floor = document.querySelector("footer").getBoundingClientRect().top;
  return Math.min(bottom, floor) - Math.max(top, 0) >= Math.min(height, floor) / 2 || byId("question").hidden;
}

export function listen(picker, spans, commands) {
  // A key that could answer a row which is out of view only brings it back.
  document.addEventListener("keydown", (event) => {
    const isOwn = event.target.matches("select, #reviewer") || (event.key === "Enter" && event.target.matches("button, summary, a"));
    if (isOwn || event.ctrlKey || event.metaKey || !(event.key in PRESSES || event.key === "Enter") || isInView()) return;
    event.preventDefault();
    event.stopPropagation();
    byId("question").scrollIntoView();
  }, true);

  document.addEventListener("keydown", (event) => {
    if (event.isComposing || selecting(event) || event.altKey) return;
    const { target } = event;
    const isChord = event.ctrlKey || event.metaKey;
    const isWriting = target.matches("input:not([type=checkbox])") && target.value !== "";
    const isAsking = !(byId("question").hidden && byId("done").hidden) && !target.matches("select");
    const act = isChord ? chord(event, isWriting) : isWriting ? null : isAsking ? asking(event) : browsing(event);
    if (!act) {
      if (isAsking && event.key.length === 1 && event.key !== " " && !isChord) picker.input.focus();
      return;
    }
    event.preventDefault();
    // A key that is held down must not answer rows that no one has seen.
    if (!event.repeat || event.key.startsWith("Page")) act();
  });

  // The second click of a double click would land on the next row, unseen.
  document.addEventListener("click", (event) => event.detail > 1 && event.target.closest(".once") && event.stopPropagation(), true);

  // In a sentence, an arrow with Ctrl, Alt or ⌘ goes to the next word, and with Shift takes it in.
  // Delete means the selected entity, and not the whole sentence.
  function selecting(event) {
    if (form.name !== "tags" || byId("question").hidden || picker.isTyping || event.target.matches("select")) return false;
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step && event.shiftKey) spans.extend(step);
    else if (step && (event.ctrlKey || event.altKey || event.metaKey)) spans.move(step);
    else if (spans.range && ["Backspace", "Delete"].includes(event.key)) event.repeat || commands.untag();
    else return false;
    event.preventDefault();
    return true;
  }

  function chord({ key, shiftKey }, isWriting) {
    if (key === "Enter") return commands.refit;
    return isWriting ? null : { z: shiftKey ? commands.redo : commands.undo, y: commands.redo }[key.toLowerCase()];
  }

  function asking({ key, shiftKey, target }) {
    if (key === " ") return target.matches("button, summary") ? null : () => byId("similar").toggleAttribute("open");
    if (key === "Enter") return target.matches("button, summary, a") ? null : commands.save;
    const content = byId("content");
    if (key.startsWith("Page") && content.scrollHeight > content.clientHeight) {
      return () => content.scrollBy(0, (key === "PageUp" ? -0.8 : 0.8) * content.clientHeight);
    }
    // What is typed and left in the box is no reason to answer by an arrow, nor is one Delete too many.
    return picker.isTyping || (key === "Delete" && picker.wasUsed) ? null : commands[(shiftKey && SHIFTED[key]) || PRESSES[key]];
  }

  function browsing({ key, target }) {
    return key === "/" && !target.matches("input:not([type=checkbox])") ? () => byId("filters").elements.search.focus() : null;
  }
}
