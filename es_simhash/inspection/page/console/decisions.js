// The index's overrides. Changes go to the service one after another, in the order they were made.

const keyOf = (ids) => JSON.stringify(ids.toSorted());

const decisions = {
  byKey: new Map(),
  last: Promise.resolve(),
  unsaved: 0,

  on(ids) {
    return this.byKey.get(keyOf(ids));
  },

  /** Newest first. */
  all() {
    return [...this.byKey.values()].reverse();
  },

  async load() {
    const found = await api("GET", "decisions");
    this.byKey = new Map(found.decisions.map((one) => [keyOf(one.ids), one]));
  },

  make(action, ids, note = null) {
    return this.change(() => api("POST", "overrides", { action, ids, note }));
  },

  undo(ids) {
    // The queue lacks a pair that was decided before it was read.
    if (!opened.queue.found.has(keyOf(ids))) opened.queue = new Queue();
    return this.change(() => this.on(ids) && api("DELETE", `overrides/${this.on(ids).id}`));
  },

  /** Whatever listens for "decided" is drawn again, also after a failure that changed something. */
  change(request) {
    const index = opened.name;
    const done = this.last.then(async () => {
      try {
        if (index !== opened.name) throw new Error(t("Another index was opened, so this was not saved."));
        await request();
      } finally {
        await this.load().catch(() => {});
        this.unsaved -= 1;
        for (const one of document.querySelectorAll(".live")) one.dispatchEvent(new Event("decided"));
      }
    });
    this.unsaved += 1;
    this.last = done.catch(() => {});
    return done;
  },
};

addEventListener("beforeunload", (event) => decisions.unsaved && event.preventDefault());

const decisionName = (action) =>
  ({ merge: t("Same story"), separate: t("Different stories"), promote: t("Made the keeper") })[action];
const notInEffect = () =>
  t("Saved, but not in effect. Another decision may contradict it, or an index may be read-only.");

/** A button that changes something, and shows beside itself why it could not. */
function changeButton(label, change, classes) {
  const made = button(label, async ({ detail: clicks }) => {
    if (clicks > 1) return; // by the second click, another row may have moved under the pointer
    made.disabled = true;
    made.parentElement.querySelector(".error")?.remove();
    await change().catch((error) => made.parentElement.append(errorNotice(error)));
    made.disabled = false;
  }, classes);
  return made;
}

function decisionRow({ action, ids, time, note, in_effect }) {
  const row = h("li.card.decision");
  return fill(
    row,
    h(
      "p.state",
      h(`b.badge.${action === "separate" ? "apart" : "joined"}`, decisionName(action)),
      ids.map((id) => h("a", { href: link("story", id) }, userText("bdi.id", id))),
      h("span.quiet", moment(time)),
    ),
    note && userText("p", note),
    !in_effect && h("p.notice", notInEffect()),
    h(
      "div.actions",
      ids.length === 2 && compareButton(row, ...ids),
      changeButton(t("Undo"), () => decisions.undo(ids), ".undo"),
    ),
  );
}

/** A part that follows the decisions, but stays as it is while someone works on a pair in it. */
function following(make) {
  const part = h("div.live", { ondecided }, later(make));
  let latest;
  async function ondecided() {
    if (part.querySelector(".pair:focus-within")) return;
    part.setAttribute("aria-busy", true);
    const making = (latest = make().catch(errorNotice));
    const made = await making;
    if (making === latest) fill(part, made).removeAttribute("aria-busy");
  }
  return part;
}

function decisionsPage() {
  const line = ({ action, ids, time, note }) => `${JSON.stringify({ action, ids, time, note })}\n`;
  const save = () => download("overrides.jsonl", decisions.all().reverse().map(line).join(""));
  const list = async () =>
    decisions.all().length
      ? [h("div.actions", button(t("Export"), save, ".export")), paged(decisions.all(), decisionRow)]
      : h("p.card", t("Nothing has been decided yet."));
  return [
    h("h1", t("Decisions")),
    h("p.quiet", t("A decision outranks the rule until it is undone. es-simhash overrides apply takes the exported file.")),
    learningCard(),
    following(list),
  ];
}
