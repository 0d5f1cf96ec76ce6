// Draws the page that the address names: #/INDEX/PAGE/... in the console, and #/PAGE/... in a report.

const PAGES = new Map([
  ["overview", overviewPage],
  ["queue", queuePage],
  ["story", storyPage],
  ["pair", pairPage],
  ["search", searchPage],
  ...(source.pages ?? []),
]);
const main = document.querySelector("main");

function link(...parts) {
  const encoded = [...source.prefix(), ...parts].map((part) => encodeURIComponent(part.toWellFormed()));
  return `#/${encoded.join("/")}`;
}

function go(...parts) {
  if (location.hash === link(...parts)) draw();
  else location.hash = link(...parts);
}

function drawHeader(page, words) {
  const tab = ([name, label]) => h("a", { href: link(name), "aria-current": name === page && "page" }, label);
  const [other, label] = language() === "zh" ? ["en", "English"] : ["zh", "中文"];
  function switchLanguage() {
    choices.set("language", other);
    draw();
  }
  document.documentElement.lang = language() === "zh" ? "zh-Hans" : "en";
  document.title = [source.title(), "es-simhash"].filter(Boolean).join(" · ");
  fill(
    document.querySelector("header"),
    h("p.brand", h("b", "es-simhash"), source.chooser?.() ?? userText("bdi", source.title())),
    h("button.language", { type: "button", lang: other, onclick: switchLanguage }, label),
    source.title() && [
      h("nav", source.tabs().map(tab)),
      searchForm(t("Words or an id"), (asked) => go("search", asked), words),
    ],
  );
}

function draw() {
  fill(main, later(async () => {
    const address = location.hash.split("/").slice(1).filter(Boolean).map(decodeURIComponent);
    const [page = source.home, ...parts] = source.enter(address);
    drawHeader(page, page === "search" ? parts[0] : "");
    await source.ready?.();
    return PAGES.get(page)?.(...parts) ?? h("p.card", t("There is no such page."));
  }));
}

// Firefox sends no "hashchange" if the address had a password in it.
addEventListener("popstate", () => {
  draw();
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
});
draw();
