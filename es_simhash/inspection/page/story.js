// A story and its members, each of which can be compared with the keeper.

const storyPage = (id) => later(async () => source.storyView(await source.story(id)));

function storyHeading({ keeper, size }) {
  const title = keeper?.fields[source.titleField(keeper.fields)];
  return [
    title ? userText("h1", title) : h("h1", t("Story")),
    h("p.quiet", t("This story has {0} {document|documents}.", size), " ", keeperMeans()),
    !keeper && h("p.notice", t("Its keeper is gone or has changed. Run es-simhash repair.")),
  ];
}

const membersOf = (story) => [story.keeper, ...story.duplicates].filter(Boolean);

/** `extras` gives a member's further `facts` and `actions`. */
function memberList(story, members = membersOf(story), extras = () => ({})) {
  const unlisted = story.size - members.length;
  return [
    paged(members, (member) => memberRow(member, story.keeper, extras(member))),
    unlisted > 0 && h("p.quiet", t("{0} more are not listed. None is farther from the keeper.", unlisted)),
  ];
}

function memberRow(member, keeper, { facts, actions }) {
  const row = h("li.card.member");
  const isKeeper = member === keeper;
  const [relation, meaning] = kinds()[member.relation ?? "duplicate"];
  const compare = keeper && !isKeeper && compareButton(row, keeper.id, member.id, t("Compare with the keeper"));
  return fill(
    row,
    h(
      "p.state",
      isKeeper ? h("b.badge.joined", t("Keeper")) : h("span.badge", { title: meaning }, relation),
      member.figures_differ && h("span.badge.figures", kinds().figures[0]),
      userText("bdi.id", member.id),
      member.similarity !== null && h("span.quiet", t("{0} alike", percent(member.similarity))),
    ),
    facts,
    shownFields(member.fields),
    userText("p.start", member.text),
    (compare || actions) && h("div.actions", compare, actions),
  );
}

function storyRow({ id, keeper, size }) {
  return h(
    "li",
    h(
      "a.card.story",
      { href: link("story", id) },
      h("b.size", { title: t("{0} {document|documents}", size) }, number(size)),
      keeper
        ? h("span", shownFields(keeper.fields), userText("span.start", keeper.text))
        : h("span.quiet", t("Its keeper is gone or has changed. Run es-simhash repair.")),
    ),
  );
}
