// The console's source: the pages that it has, and where each gets what it shows.

function enterIndex([name = data.indices[0], ...rest]) {
  if (name !== opened.name) Object.assign(opened, { name, about: null, queue: new Queue() });
  return rest;
}

/** Before each page, since other editors decide too. */
async function readIndex() {
  if (!opened.name) throw new Error(data.is_down ? t("The cluster does not answer. Load this page again in a while.") : t("You may not read any of the indices served here."));
  await decisions.last;
  [opened.about] = await Promise.all([opened.about ?? api("GET", "about"), decisions.load()]);
}

function indexChooser() {
  if (data.indices.length < 2) return null;
  const onchange = ({ target }) => (location.hash = `#/${encodeURIComponent(target.value)}`);
  const option = (name) => h("option", { value: name, selected: name === opened.name }, name);
  const names = new Set([...data.indices, opened.name]);
  return h("select", { "aria-label": t("Index"), onchange }, [...names].map(option));
}

const shown = (path, values) => api("GET", path, { ...values, show: fieldsToShow() });

const source = {
  home: "queue",
  pages: [["decisions", decisionsPage], ["sources", sourcesPage], ["quote", quotePage]],
  queueFilters: ["all", "near_miss", "joined"],
  get rule() {
    return opened.about.rule;
  },
  title: () => opened.name,
  prefix: () => [opened.name],
  enter: enterIndex,
  ready: readIndex,
  chooser: indexChooser,
  tabs: () => [
    ["queue", t("Queue")],
    ["overview", t("Overview")],
    ["decisions", t("Decisions")],
    ["sources", t("Sources")],
    ["quote", t("Quotation")],
  ],
  keys: () => [["S", t("Same story")], ["D", t("Different stories")], ["N", t("note")], ["U", t("Undo")]],
  titleField: () => chosenFields().title,
  controls: pairControls,
  overview: () => shown("overview"),
  problems: problemList,
  belowOverview: () => [h("h2", t("Fields to show")), fieldChooser()],
  hasStory: () => true,
  story: (id) => shown("story", { id }),
  storyView: editableStory,
  pair: (a, b) => shown("pair", { a, b }),
  queueHeading: () => [
    h("h1", t("Are these one story?")),
    h("p.quiet", t("The rule is least sure of these pairs. Your answer takes effect at once, and can be undone.")),
  ],
  queue: () => opened.queue,
  searchHelp: () => t("Each story that has all the words is listed once. Case, punctuation and script do not count."),
  search: (words, limit) => shown("words", { words, limit }),
};
