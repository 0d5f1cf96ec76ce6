// What learning from the decisions would change. Nothing is changed until the command is run.

function learningCard() {
  const card = h("section.card.learning.live", { ondecided: offer });
  function offer() {
    if (card.querySelector(".pair")) return;
    const pairs = decisions.all().filter((one) => one.action !== "promote").length;
    const lacking = opened.about.enough_decisions - pairs;
    const start = button(t("Show what would change"), () => {
      const waiting = t("Judging the documents again. This can take a minute…");
      start.replaceWith(later(async () => learnt(await api("POST", "learning")), waiting));
    });
    fill(
      card,
      h("h2", t("Learning from the decisions")),
      lacking > 0 ? h("p.quiet", t("Decide {0} more {pair|pairs}, and the rule can learn from them.", lacking)) : start,
    );
  }
  offer();
  return card;
}

function learnt({ documents, decisions: count, before, after, weights, joined, separated }) {
  const today = t("Today’s rule agrees with {0} of {1} decisions.", before, count);
  if (!weights) return h("p", today, " ", t("Learning would not improve on that."));
  const save = () => download("weights.json", `${JSON.stringify(weights, null, 2)}\n`);
  return [
    h("p", today, " ", t("After learning it would agree with {0}, each judged without having seen it.", after)),
    h("p", t("Of {0} documents read, {1} undecided ones would join a story, and {2} would leave one.", documents, joined.count, separated.count)),
    h("ol.rows", examples(joined, t("Would join")), examples(separated, t("Would leave"))),
    h("p", t("To use what was learnt, save the weights and run this command.")),
    h("code", opened.about.learning_command),
    h("div.actions", button(t("Save the weights"), save)),
  ];
}

const examples = (change, label) =>
  change.examples.map((ids) => {
    const row = h("li");
    const names = ids.map((id) => userText("bdi.id", id));
    return fill(row, h("p.state", h("span.badge", label), names, compareButton(row, ...ids)));
  });
