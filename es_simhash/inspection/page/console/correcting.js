// A story in the console: its timeline, and the ways to correct it.

function editableStory(first) {
  // A group can get another id, so the page follows the document that was its keeper.
  const anchor = membersOf(first)[0].id;
  let story = null;
  const members = following(async () => {
    story = story ? await source.story(anchor) : first;
    const ids = new Set(membersOf(story).map((member) => member.id));
    const decided = decisions.all().filter((one) => one.ids.some((id) => ids.has(id)));
    return [
      storyHeading(story),
      await timeline(story),
      decided.length && [h("h2", t("Decisions on this story")), paged(decided, decisionRow)],
    ];
  });
  return [members, h("h2", t("Merge with another story")), merger(() => story)];
}

async function timeline(story) {
  const extras = (member) => ({ actions: corrections(member, story.keeper) });
  const untimed = (why) => [why, memberList(story, membersOf(story), extras)];
  if (!chosenFields().time) {
    return untimed(h("p.quiet", t("For a timeline, choose the time field at the end of the overview.")));
  }
  let found;
  try {
    found = (await api("GET", "timeline", { id: story.id, ...provenanceFields() })).timeline;
  } catch (error) {
    return untimed(errorNotice(error));
  }
  const places = new Map(found.map((one, at) => [one.id, at]));
  const members = membersOf(story).filter((member) => places.has(member.id));
  members.sort((x, y) => places.get(x.id) - places.get(y.id));
  const timed = (member) => {
    const at = places.get(member.id);
    return { ...extras(member), facts: publication(found[at], at === 0) };
  };
  return [h("h2", t("Timeline")), h("div.timeline", memberList(story, members, timed))];
}

function publication({ time, lag, added, removed }, isFirst) {
  const when = lag ? t("{0} later", duration(lag)) : t("At the same time");
  const changes = added || removed
    ? t("{0} {character|characters} added to the first, and {1} removed", added, removed)
    : t("The same words as the first");
  return h(
    "p.when",
    h("b", !time ? t("No time") : isFirst ? t("First in this index") : when),
    time && h("span", moment(time)),
    !isFirst && h("span", changes),
  );
}

function corrections(member, keeper) {
  if (member === keeper) return null;
  const change = (action, ...ids) => () => decisions.make(action, [...ids, member.id]);
  return [
    keeper && changeButton(t("Separate"), change("separate", keeper.id), ".separate"),
    changeButton(t("Make it the keeper"), change("promote"), ".promote"),
  ];
}

/** Finds another story, and opens the pair on which "Same story" merges the two. */
function merger(currentStory) {
  const results = h("div");
  function actions(hit, row) {
    const story = currentStory();
    if (hit.group === story.id) return h("span.quiet", t("It is in this story."));
    return compareButton(row, membersOf(story)[0].id, hit.id, t("Compare and decide"));
  }
  const find = (words) => fill(results, searchResults(words, actions));
  return h("div.merger", searchForm(t("Words or an id of the other story"), find), results);
}
