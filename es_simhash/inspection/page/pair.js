// A pair of documents: the reason and the buttons first, and then the texts.

/** `controls` makes what an editor can do with the pair. */
function pairCard(pair, controls = source.controls) {
  const state = h("p.state");
  const card = h(
    "article.card.pair",
    { tabindex: "-1", "data-kind": pair.kind, "aria-label": `${pair.a.id}, ${pair.b.id}` },
    state,
    h("p.reason", sentence(reasonsFor(pair))),
    controls?.(pair, (now) => fill(state, badges(now))),
    h("div.sides", pairSide("A", pair.a), pairSide("B", pair.b)),
    differences(pair.passages),
    pair.is_cut && h("p.quiet", t("These texts are very long, so parts are left out.")),
  );
  fill(state, badges(pair));
  return card;
}

function badges(pair) {
  const isApart = pair.kind === "near_miss";
  const [name, meaning] = kinds()[pair.kind];
  return [
    h(`b.badge.${isApart ? "apart" : "joined"}`, isApart ? t("In two stories") : t("In one story")),
    !isApart && pair.kind !== "duplicate" && h("span.badge", { title: meaning }, name),
    !isApart && pair.figures_differ && h("span.badge.figures", kinds().figures[0]),
  ];
}

/** The threshold rule has no reasons but its numbers. */
function reasonsFor({ reasons, similarity, distance, figures_differ }) {
  const { min_similarity: least, max_distance: most, same_figures } = source.rule;
  return [
    least !== null && similarity !== null &&
      t("about {0} of their wording is shared, and {1} is needed", percent(similarity), percent(least)),
    most !== null && distance !== null &&
      t("their fingerprints differ in {0} of 64 places, and {1} are allowed", distance, most),
    same_figures && figures_differ && t("their figures differ, which the rule does not allow"),
    ...reasons.map(said),
  ].filter(Boolean);
}

function pairSide(letter, { id, fields }) {
  const name = userText("bdi.id", id);
  return h(
    `div.side.${letter.toLowerCase()}`,
    h("b.letter", letter),
    h("div", shownFields(fields), source.hasStory(id) ? h("a", { href: link("story", id) }, name) : name),
  );
}

function shownFields(fields) {
  const values = Object.entries(fields).map(([name, value]) => {
    const element = userText(name === source.titleField(fields) ? "bdi.title" : "bdi", value);
    element.title = name;
    return element;
  });
  return values.length > 0 && h("span.fields", values);
}

const pairPlace = (a, b, controls) => later(async () => pairCard(await source.pair(a, b), controls));

/** A button that opens the pair below `row`, and closes it again. */
function compareButton(row, a, b, label = t("Compare")) {
  let opened = null;
  const toggle = button(label, () => {
    opened?.remove();
    opened = opened ? null : row.appendChild(pairPlace(a, b));
    toggle.setAttribute("aria-expanded", Boolean(opened));
  }, ".compare");
  toggle.setAttribute("aria-expanded", false);
  return toggle;
}

const pairPage = (a, b) => [h("h1", t("Two documents")), legend(), pairPlace(a, b)];

const legend = () =>
  h(
    "p.legend",
    h("del", t("Only in A")),
    h("ins", t("Only in B")),
    h("b.figure", t("Changed figure")),
  );
