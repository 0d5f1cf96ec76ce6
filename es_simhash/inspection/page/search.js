// Search by words. A snippet is text and hits in turn.

function searchForm(label, onSearch, value = "") {
  const input = h("input", { type: "search", value, placeholder: label, "aria-label": label });
  function onsubmit(event) {
    event.preventDefault();
    if (input.value.trim()) onSearch(input.value.trim());
  }
  return h("form.search", { role: "search", onsubmit }, input, h("button", t("Search")));
}

const searchPage = (words = "") => [
  h("h1", t("Search")),
  h("p.quiet", source.searchHelp()),
  searchResults(words),
];

/** `actions` adds buttons to the row of a hit. */
function searchResults(words, actions, limit = 20) {
  const place = later(async () => {
    const { hits, has_more } = await source.search(words, limit);
    const showMore = () => place.replaceWith(searchResults(words, actions, 5 * limit));
    return [
      hits.length ? paged(hits, (hit) => hitRow(hit, actions), limit) : h("p.card", t("Nothing was found.")),
      has_more && (limit < 500 ? button(t("Show more"), showMore, ".more") : h("p.quiet", t("There are more. Add a word."))),
    ];
  });
  return place;
}

function hitRow(hit, actions) {
  const row = h("li.card.hit");
  const text = hit.snippet.map((part, at) => (at % 2 ? h("mark", part) : part));
  return fill(
    row,
    h(
      "p.state",
      h("a", { href: hit.href ?? link("story", hit.id) }, userText("bdi.id", hit.id)),
      hit.size > 1 && h("span.badge", t("{0} {document|documents}", hit.size)),
      hit.remark && h("span.badge", hit.remark),
    ),
    shownFields(hit.fields),
    h("p", { lang: languageOf(hit.snippet.join("")), dir: "auto" }, text),
    actions && h("div.actions", actions(hit, row)),
  );
}
