
// An editor's decisions on the pairs, and the file that `overrides apply` takes.

const pairs = all("#pairs article");
const saveButton = document.querySelector("#save");
const decisions = new Map();
let isSaved = true;

function decide(pair, action) {
  if (!pair?.dataset.ids) return;
  if (action) decisions.set(pair, { action, time: new Date().toISOString() });
  else decisions.delete(pair);
  pair.dataset.decision = action ?? "";
  for (const button of all(".marking button", pair)) {
    button.setAttribute("aria-pressed", button.value === action);
  }
  pair.querySelector(".marking input").hidden = !action;
  saveButton.querySelector("span").textContent = decisions.size;
  saveButton.disabled = !decisions.size;
  isSaved = !decisions.size;
}

function save() {
  if (!decisions.size) return;
  const lines = [...decisions].map(([pair, { action, time }]) => {
    const note = pair.querySelector(".marking input").value.trim() || undefined;
    return `${JSON.stringify({ action, ids: JSON.parse(pair.dataset.ids), time, note })}\n`;
  });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  link.download = "overrides.jsonl";
  link.click();
  isSaved = true;
}

function move(from, step) {
  const shown = pairs.filter((pair) => !pair.hidden);
  const to = shown.includes(from) ? shown[shown.indexOf(from) + step] : shown[0];
  to?.focus({ preventScroll: true });
  to?.scrollIntoView({ block: "nearest" });
}

const keys = {
  j: (pair) => move(pair, 1),
  k: (pair) => move(pair, -1),
  r: (pair) => (decide(pair, "merge"), move(pair, 1)),
  w: (pair) => (decide(pair, "separate"), move(pair, 1)),
  u: (pair) => decide(pair, null),
  s: save,
};

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.repeat && !"jk".includes(event.key)) return; // a held key must not mark unread pairs
  const pair = event.target.closest("article");
  if (!event.target.matches("[type=text], [type=search]")) keys[event.key.toLowerCase()]?.(pair);
  else if (event.key === "Enter" || event.key === "Escape") move(pair, 0);
});
for (const button of all(".marking button")) {
  const pair = button.closest("article");
  button.addEventListener("click", () => {
    decide(pair, pair.dataset.decision === button.value ? null : button.value);
  });
}
for (const note of all(".marking input")) note.addEventListener("input", () => (isSaved = false));
saveButton.addEventListener("click", save);
addEventListener("beforeunload", (event) => isSaved || event.preventDefault());
