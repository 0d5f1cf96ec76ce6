// The report's source: what was written into the page. It changes nothing and asks for nothing.

const rows = data.pairs.toSorted((x, y) => x.similarity - y.similarity || y.distance - x.distance);
const findStory = (id) =>
  data.overview.largest_groups.find((one) => one.id === id || membersOf(one).some((m) => m.id === id));

function present(found) {
  if (!found) throw new Error(t("This report does not hold that."));
  return found;
}

const source = {
  home: "overview",
  rule: data.rule,
  queueFilters: ["all"],
  title: () => data.overview.title || t("Documents"),
  prefix: () => [],
  enter: (address) => address,
  tabs: () => [["overview", t("Overview")], ["queue", t("Pairs")]],
  keys: () => [],
  titleField: (fields) => Object.keys(fields)[0],
  overview: async () => data.overview,
  hasStory: findStory,
  story: async (id) => present(findStory(id)),
  storyView: (story) => [storyHeading(story), memberList(story)],
  pair: async (a, b) => present(rows.find((pair) => pair.a.id === a && pair.b.id === b)),
  queueHeading: () => [
    h("h1", t("Least similar pairs")),
    h("p.quiet", t("A is a story’s keeper, and B its duplicate. To correct a pair or to see near misses, run es-simhash serve.")),
  ],
  queue: () => ({
    isDone: true,
    rows: () => rows,
    pair: async (row) => row,
    summary: (count) => t("This report holds {0} such {pair|pairs}.", count),
  }),
  searchHelp: () => t("This searches the documents that the report holds. Case, punctuation and script do not count."),
  search: async (words, limit) => searchPairs(rows, words, limit),
};
