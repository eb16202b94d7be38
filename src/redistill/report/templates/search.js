// Searching and choosing among the example rows. Without this, the links to them still work.
const browser = document.querySelector(".browser");
if (browser) {
  const form = browser.querySelector("form");
  const [search, choice, tally] = form.elements;
  const wordsOf = (row) => [...row.querySelectorAll(".input, [data-name=Given], .suggested")].map((part) => part.textContent).join(" ");
  const rows = [...browser.querySelectorAll("li")].map((row) => [row, wordsOf(row).toLowerCase(), row.dataset.id.toLowerCase()]);
  const titles = { class: "Classes", confusion: "Confusions", annotator: "Annotators", error: "Kinds of error" };
  const lists = {};
  choice.append(new Option("The first few", "errors"), new Option("All of them", "all"));
  for (const group of browser.querySelectorAll(".group:not(#all)")) {
    const { kind } = group.dataset;
    lists[kind] ??= choice.appendChild(Object.assign(document.createElement("optgroup"), { label: titles[kind] ?? kind }));
    lists[kind].append(new Option(group.firstChild.textContent, group.id));
  }
  const update = () => {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    // "Row 92" means that row, and not each one with a 92 in it.
    const wanted = /^row (.+)/.exec(words.join(" "))?.[1];
    const isById = /^\d+$/.test(wanted) || rows.some(([, , id]) => id === wanted);
    browser.classList.toggle("searching", words.length > 0);
    for (const [row, text, id] of rows) row.hidden = isById ? id !== wanted : !words.every((word) => text.includes(word));
    const isElsewhere = isById && rows.every(([row]) => row.hidden);
    tally.value = isElsewhere ? "Not on this page. labels.csv has every row" : `${rows.filter(([row]) => row.offsetParent).length} of ${rows.length}`;
  };
  // A link must lead to all of its rows. A choice made here narrows the search that is under way.
  let isChosen = false;
  const follow = () => {
    choice.value = browser.querySelector(".group:target")?.id ?? "errors";
    if (isChosen) choice.focus({ preventScroll: true });
    else search.value = "";
    isChosen = false;
    update();
  };
  search.addEventListener("input", update);
  choice.addEventListener("change", () => ([isChosen, location.hash] = [true, choice.value]));
  form.addEventListener("submit", (event) => event.preventDefault());
  addEventListener("hashchange", follow);
  addEventListener("load", follow);
  form.hidden = false;
}
