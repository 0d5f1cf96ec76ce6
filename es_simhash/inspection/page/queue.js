// The pairs to look at, least sure first. `source.queue` gives them a part of the index at a time.

const PAIRS_AT_ONCE = 10;
const UNASKED = 20000; // documents that are examined before the editor has to ask for more

const FILTERS = new Map([
  ["all", () => true],
  ["joined", (row) => row.kind !== "near_miss"],
  ["figures", (row) => row.kind !== "near_miss" && row.figures_differ],
]);
const fits = (filter) => FILTERS.get(filter) ?? ((row) => row.kind === filter);

function queuePage(filter = "all") {
  const names = { all: [t("All")], joined: [t("In one story")], ...kinds() };
  const relations = source.rule.match ? ["copy", "shorter", "longer"] : [];
  const filters = [...source.queueFilters, ...relations, "figures"].map((name) => {
    const state = { "aria-current": name === filter && "true", title: names[name][1] };
    return h("a.chip", { href: link("queue", name), ...state }, names[name][0]);
  });
  return [
    source.queueHeading(),
    h("nav.chips", { "aria-label": t("Kinds of pair") }, filters),
    h("div.help", legend(), keyHelp(["J", t("next")], ["K", t("previous")], ...source.keys())),
    later(() => queueList(fits(filter))),
  ];
}

async function queueList(isWanted) {
  const queue = source.queue();
  const [list, progress] = [h("div.pairs"), h("p.quiet.progress")];
  const more = button(t("Show more"), () => extend().catch(fail), ".more");
  const shown = new Set();
  const waiting = () => queue.rows().filter((row) => isWanted(row) && !shown.has(row));
  const fail = (error) => fill(progress, errorNotice(error));
  const nearTheEnd = new IntersectionObserver(
    (changes) => changes.at(-1).isIntersecting && waiting().length && more.click(),
    { rootMargin: "100% 0px" },
  );

  function report() {
    const count = shown.size + waiting().length;
    fill(progress, queue.summary(count));
    more.hidden = queue.isDone && count === shown.size;
    nearTheEnd.unobserve(more); // to be told anew where it is
    nearTheEnd.observe(more);
  }

  async function extend() {
    more.disabled = true;
    try {
      const enough = queue.examined + UNASKED;
      while (!waiting().length && !queue.isDone && queue.examined < enough) await queue.advance();
      const rows = waiting().slice(0, PAIRS_AT_ONCE);
      const cards = rows.map((row) => queue.pair(row).then(pairCard).catch(errorNotice));
      rows.forEach((row) => shown.add(row));
      list.append(...(await Promise.all(cards)));
    } finally {
      more.disabled = false;
    }
    report();
  }

  /** While the editor reads, so that later pairs are the least sure of more documents. */
  async function readAhead() {
    while (list.isConnected && !queue.isDone && queue.examined < UNASKED) {
      await queue.advance();
      report();
    }
  }

  await extend();
  setTimeout(() => readAhead().catch(fail));
  return [progress, list, more];
}
