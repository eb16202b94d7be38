// Users' text reaches the page only as text nodes, through `element` or `textContent`.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child || child === 0));
  return made;
}

export const count = (number) => number.toLocaleString("en");

export const percent = (share, decimals = 0) => `${(100 * share).toFixed(decimals)}%`;

// A name such as card_not_working may wrap after an underscore.
export const breakable = (name) => name.split(/(?<=_)/).flatMap((part) => [part, element("wbr")]);
