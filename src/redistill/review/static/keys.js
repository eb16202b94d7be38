// Letters always type a class, so no name can set off a command. The arrows answer.

import { byId } from "./dom.js";

const PRESSES = { ArrowLeft: "keep", ArrowRight: "accept", ArrowDown: "skip", ArrowUp: "undo", Delete: "drop", Escape: "reset" };

export function listen(picker, commands) {
  document.addEventListener("keydown", (event) => {
    if (event.isComposing || event.altKey) return;
    const act = event.ctrlKey || event.metaKey ? chord(event) : picker.isTyping ? typing(event) : resting(event);
    if (!act) {
      if (event.key.length === 1 && event.key !== " " && !event.ctrlKey && !event.metaKey) picker.input.focus();
      return;
    }
    event.preventDefault();
    // A key that is held down must not answer rows that no one has seen.
    if (!event.repeat || picker.isTyping || event.key.startsWith("Page")) act();
  });

  function chord({ key }) {
    if (key === "Enter") return commands.refit;
    return key === "z" && !picker.isTyping ? commands.undo : null;
  }

  function typing({ key }) {
    return {
      ArrowDown: () => picker.move(1),
      ArrowUp: () => picker.move(-1),
      Enter: () => picker.confirm(),
      Escape: () => picker.clear(),
    }[key];
  }

  function resting({ key, shiftKey, target }) {
    if (key === " ") return target.matches("button, summary") ? null : () => byId("similar").toggleAttribute("open");
    if (key === "Enter") return target.matches("button, summary, a") ? null : commands.save;
    const content = byId("content");
    if (key.startsWith("Page") && content.scrollHeight > content.clientHeight) {
      return () => content.scrollBy(0, (key === "PageUp" ? -0.8 : 0.8) * content.clientHeight);
    }
    return commands[key === "ArrowDown" && shiftKey ? "drop" : PRESSES[key]];
  }
}
