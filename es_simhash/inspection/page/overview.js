// The totals, the rule in plain words, and the largest stories.

const overviewPage = () => [
  h("h1", t("Overview")),
  h("p.quiet", keeperMeans(), " ", ruleInWords(source.rule)),
  later(async () => overview(await source.overview())),
  source.belowOverview?.(),
];

function overview(found) {
  const share = ((100 * found.duplicates) / (found.documents || 1)).toFixed(1);
  const ofKind = (kind, count) => tile(count, ...kinds()[kind], link("queue", kind));
  return [
    found.pending && h("p.notice", t("No verdict yet on {0} {document|documents}. Run es-simhash backfill.", found.pending)),
    found.failed && h("p.notice", t("Left out as unreadable: {0}. es-simhash dedup --json says why.", found.failed)),
    h(
      "div.tiles",
      tile(found.documents, t("Documents"), t("{0} with no text", found.no_text)),
      tile(found.duplicates, t("Duplicates"), t("{0}% of the documents", share), link("queue", "joined")),
      tile(found.groups, t("Stories with duplicates"), t("Each has one keeper")),
      ofKind("figures", found.figures_differ),
      Object.entries(found.relations).map(([kind, count]) => ofKind(kind, count)),
    ),
    source.problems?.(),
    found.duplicates
      ? [histogram(found), h("h2", t("Largest stories")), paged(found.largest_groups, storyRow, 10)]
      : h("p.card", t("No duplicates under this rule. es-simhash tune shows what others would find.")),
  ];
}

function tile(count, name, meaning, href) {
  const parts = [h("b", number(count)), h("span", name), h("small", meaning)];
  return count && href ? h("a.card.tile", { href }, parts) : h("div.card.tile", parts);
}

function ruleInWords({ match, min_similarity, max_distance, same_figures, scope, within }) {
  return sentence([
    match && t("two documents are one story if their words, names and figures show that one repeats the other"),
    min_similarity !== null && t("a duplicate shares at least {0} of its wording with its keeper", percent(min_similarity)),
    max_distance !== null &&
      t("a fingerprint sums a text up in 64 places, and a duplicate’s differs from its keeper’s in at most {0}", max_distance),
    same_figures && t("both have the same figures"),
    scope && t("both have the same {0}", scope),
    within && t("they are at most {0} apart", within),
  ].filter(Boolean));
}

/** Ready fingerprints have no similarity, only a distance. */
function histogram({ similarities, distances }) {
  const hasTexts = similarities.some(Boolean);
  const bars = hasTexts
    ? similarities.map((count, at) => [count, `${5 * at}–${5 * at + 5}%`, at % 4 ? "" : `${5 * at}%`])
    : distances.map((count, at) => [count, String(at), String(at)]);
  const tallest = Math.max(...bars.map(([count]) => count));
  const drawn = bars.map(([count, range, tick]) => {
    const [bar, label] = [h("i"), `${range}: ${number(count)}`];
    bar.style.height = count ? `max(2px, ${(100 * count) / tallest}%)` : 0;
    return h("span", { role: "img", title: label, "aria-label": label, "data-tick": tick }, bar);
  });
  const caption = hasTexts
    ? t("How much of its wording each duplicate shares with its keeper")
    : t("In how many of 64 places each duplicate’s fingerprint differs from its keeper’s");
  return h("figure.card", h("figcaption", caption), h("div.bars", { "data-tallest": number(tallest) }, drawn));
}
