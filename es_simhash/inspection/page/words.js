// The page's words in English or Chinese. The English is the key to chinese.json.

const chinese = new Map(Object.entries(embedded("chinese")));
const language = () => choices.get("language") ?? (/^zh/i.test(navigator.language) ? "zh" : "en");

/** `{0}` is the first value, and `{story|stories}` follows the number before it. */
function t(english, ...values) {
  const words = (language() === "zh" && chinese.get(english)) || english;
  let last;
  return words.replace(/\{(\d)\}|\{([^|{}]+)\|([^|{}]+)\}/g, (_, position, one, many) => {
    if (!position) return last === 1 ? one : many;
    last = values[position];
    return typeof last === "number" ? number(last) : last;
  });
}

/** A sentence that the server wrote, with its figures in place. */
function said(sentence) {
  const figures = [];
  const english = sentence.replace(/\d+(,\d{3})*(\.\d+)?/g, (one) => `{${figures.push(one) - 1}}`);
  return t(english, ...figures);
}

/** Clauses as one sentence. */
function sentence(clauses) {
  if (language() === "zh") return `${clauses.join("；")}。`;
  return `${clauses.join("; ").replace(/^./, (first) => first.toUpperCase())}.`;
}

const number = (value) => value.toLocaleString("en");
const percent = (share) => `${Math.floor(100 * share + 1e-6)}%`;
const moment = (time) => `${new Date(time).toISOString().slice(0, 16).replace("T", " ")} UTC`;

function duration(seconds) {
  const count = (unit) => Math.round((10 * seconds) / unit) / 10;
  if (seconds >= 86400) return t("{0} {day|days}", count(86400));
  if (seconds >= 3600) return t("{0} {hour|hours}", count(3600));
  if (seconds >= 60) return t("{0} {minute|minutes}", count(60));
  return t("{0} {second|seconds}", count(1));
}

/** For each kind of pair, its name and what it means. */
const kinds = () => ({
  near_miss: [t("Near miss"), t("Alike, but kept in two stories")],
  duplicate: [t("Duplicate"), t("Close enough to its keeper to be in its story")],
  copy: [t("Copy"), t("Says what its keeper says")],
  shorter: [t("Shorter"), t("Lacks some of its keeper’s text")],
  longer: [t("Longer"), t("Has text that its keeper lacks")],
  figures: [t("Figures differ"), t("Has other numbers than its keeper")],
});

const keeperMeans = () =>
  t("A story is a text and its duplicates. Its keeper is the document that stands for them all.");
