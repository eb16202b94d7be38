// Searching and choosing among the example rows. Without this, the links to them still work.
const browser = document.querySelector(".browser");
if (browser) {
  const form = browser.querySelector("form");
  const [search, choice, tally] = form.elements;
  const wordsOf = (row) => [...row.querySelectorAll(".input, [data-name=Given], .suggested, .id")].map((part) => part.textContent).join(" ");
  const rows = [...browser.querySelectorAll("li")].map((row) => [row, wordsOf(row).toLowerCase()]);
  const titles = { class: "Classes", confusion: "Confusions", annotator: "Annotators" };
  const lists = {};
  choice.append(new Option("The first few", "errors"), new Option("All of them", "all"));
  for (const group of browser.querySelectorAll(".group:not(#all)")) {
    const { kind } = group.dataset;
    lists[kind] ??= choice.appendChild(Object.assign(document.createElement("optgroup"), { label: titles[kind] ?? kind }));
    lists[kind].append(new Option(group.firstChild.textContent, group.id));
  }
  const update = () => {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    browser.classList.toggle("searching", words.length > 0);
    for (const [row, text] of rows) row.hidden = !words.every((word) => text.includes(word));
    tally.value = `${rows.filter(([row]) => row.offsetParent).length} of ${rows.length}`;
  };
  const follow = () => {
    const group = browser.querySelector(".group:target");
    choice.value = group?.id ?? "errors";
    search.value = "";
    update();
  };
  search.addEventListener("input", update);
  choice.addEventListener("change", () => (location.hash = choice.value));
  form.addEventListener("submit", (event) => event.preventDefault());
  addEventListener("hashchange", follow);
  addEventListener("load", follow);
  form.hidden = false;
}
