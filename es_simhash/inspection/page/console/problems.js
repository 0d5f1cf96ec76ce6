// What `status` finds wrong with the index, and the command that mends each problem.

/** The server's messages are English, and say more. */
const problemNames = () => ({
  pending: t("Some documents have no verdict yet"),
  other_recipe: t("Some fingerprints were made in another way"),
  edited: t("Some texts changed after their verdict"),
  double_keepers: t("Some stories have two keepers"),
  orphans: t("Some duplicates have lost their keeper"),
  overrides: t("Some decisions are not in effect"),
  skewed_bands: t("Many fingerprints are alike, which slows searches"),
});

const problemRow = ({ kind, message, command }) =>
  h("div.notice.problem", h("b", problemNames()[kind]), h("p", { lang: "en" }, message), h("code", command));

const problemList = () =>
  later(async () => {
    const { problems } = await api("GET", "status");
    return problems.length ? problems.map(problemRow) : h("p.notice.fine", t("The checks found no problem."));
  }, t("Checking the index…"));
