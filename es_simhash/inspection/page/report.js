"use strict";
// Filters what is already on the page. It only shows and hides, and never writes markup.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const fold = (text) => text.normalize("NFKC").toLowerCase();

const search = document.querySelector("#search");
const onlyFigures = document.querySelector("#only-figures");
const chosenBar = document.querySelector("#chosen-bar");
const bars = all("[data-measure]");
let bar = null;

const sections = all("section").map((section) => ({
  count: section.querySelector("output"),
  empty: section.querySelector(".empty"),
  items: all(".item", section).map((element) => ({
    element,
    text: fold(all("[data-searched]", element).map((part) => part.textContent).join("\n")),
    duplicates: [element, ...all("li", element)]
      .map((part) => part.dataset)
      .filter((data) => "distance" in data),
  })),
}));

function isWanted(duplicate) {
  if (onlyFigures.checked && !("figures" in duplicate)) return false;
  return !bar || duplicate[bar.dataset.measure] === bar.dataset.bin;
}

function filter() {
  const words = fold(search.value).split(/\s+/);
  for (const { count, empty, items } of sections) {
    let shown = 0;
    for (const { element, text, duplicates } of items) {
      element.hidden = !(duplicates.some(isWanted) && words.every((word) => text.includes(word)));
      shown += !element.hidden;
    }
    count.textContent = shown;
    empty.hidden = shown > 0;
  }
}

function choose(chosen) {
  bar = chosen;
  for (const other of bars) other.setAttribute("aria-pressed", other === bar);
  chosenBar.hidden = !bar;
  chosenBar.textContent = bar?.dataset.label ?? "";
  filter();
}

search.addEventListener("input", filter);
onlyFigures.addEventListener("change", filter);
chosenBar.addEventListener("click", () => choose(null));
for (const one of bars) one.addEventListener("click", () => choose(one === bar ? null : one));
for (const button of all(".unfold")) {
  button.addEventListener("click", () => {
    button.nextElementSibling.hidden = false;
    button.remove();
  });
}
filter(); // a browser restores the form's values on reload
