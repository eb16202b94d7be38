// Users' text reaches the page only as text nodes, through `element` or `textContent`.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child || child === 0));
  return made;
}

export const count = (number) => number.toLocaleString("en");

export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export const percent = (share, decimals = 0) => `${(100 * share).toFixed(decimals)}%`;

export const chance = (share) => (share >= 0.995 ? ">99%" : share <= 0.005 ? "<1%" : percent(share));

// A name such as card_not_working or CardNotWorking may wrap between its words.
export const breakable = (name) =>
  name.split(/(?<=[_/|:])|(?<=\p{L}\.)|(?<=\p{Ll})(?=\p{Lu})/u).flatMap((part) => [part, element("wbr")]);

export const named = (name, className = "") => element("bdi", { className }, ...breakable(name));

export function showPager(place, { offset, size, total }, turn) {
  const button = (words, to, disabled) => element("button", { disabled, onclick: () => turn(to) }, words);
  const last = Math.min(offset + size, total);
  place.replaceChildren(
    total > size ? button("Previous", Math.max(offset - size, 0), offset === 0) : "",
    element("span", { className: "muted" }, total ? `${count(offset + 1)} to ${count(last)} of ${count(total)}` : "Nothing here"),
    total > size ? button("Next", offset + size, last === total) : "",
  );
}
