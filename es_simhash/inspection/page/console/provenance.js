// Who was first and who followed, and who holds a quotation.

function sourcesPage() {
  const fields = provenanceFields();
  return [
    h("h1", t("Sources")),
    h("p.quiet", t("“First” means first in this index, among the stories that have duplicates.")),
    fields.source_field && fields.time_field
      ? later(async () => sourceTable((await api("GET", "sources", fields)).sources))
      : h("p.notice", t("Choose the fields that hold a document’s source and time.")),
    fieldChooser(),
  ];
}

function sourceTable(sources) {
  const columns = [t("Source"), t("Documents"), t("First"), t("Reposts"), t("Median lag"), t("Follows most")];
  const row = (one) => {
    const cells = [
      ...[one.documents, one.first, one.reposts].map(number),
      one.median_lag === null ? "—" : duration(one.median_lag),
      one.follows ? [userText("bdi", one.follows), ` (${number(one.followed)})`] : "—",
    ];
    return h(
      "tr",
      h("th", { scope: "row" }, one.source ? userText("bdi", one.source) : t("No source")),
      cells.map((cell, at) => h("td", { "data-column": columns[at + 1] }, cell)),
    );
  };
  const head = h("tr", columns.map((name) => h("th", { scope: "col" }, name)));
  return [
    h("div.card", h("table", h("thead", head), h("tbody", sources.slice(0, 1000).map(row)))),
    sources.length > 1000 && h("p.quiet", t("These are the first 1,000. es-simhash sources lists them all.")),
  ];
}

function quotePage(quote = "") {
  const label = t("A passage");
  const input = h("textarea", { rows: "3", placeholder: label, "aria-label": label }, quote);
  function onsubmit(event) {
    event.preventDefault();
    go("quote", input.value.trim());
  }
  return [
    h("h1", t("Find a quotation")),
    h("p.quiet", t("Every document that holds the passage is listed. From about eight words, one of them may differ.")),
    h("form.search", { onsubmit }, input, h("button", t("Search"))),
    quote && later(() => quotations(quote)),
  ];
}

async function quotations(quote) {
  const limit = 1000;
  const { matches } = await api("POST", "find", { quote, limit, show: fieldsToShow() });
  const row = ({ id, fields = {}, distance, quotation }) => hitRow({
    id,
    fields,
    remark: distance ? t("{0} {word|words} changed", distance) : t("Word for word"),
    snippet: ["", quotation.text, ` · ${t("from character {0} of {1}", quotation.start + 1, quotation.field)}`],
  });
  if (!matches.length) return h("p.card", t("Nothing was found."));
  return [paged(matches, row), matches.length === limit && h("p.quiet", t("There are more. Add a word."))];
}
