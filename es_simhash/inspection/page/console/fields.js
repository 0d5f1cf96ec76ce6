// Which fields hold a document's title, source and time. They are guessed until someone chooses.

const USUAL_NAMES = {
  title: ["title", "headline", "subject", "标题", "name"],
  source: ["source", "publisher", "site", "来源", "domain", "author", "from"],
  time: ["published", "published_at", "date", "time", "发布时间", "@timestamp", "timestamp", "created_at"],
};

function chosenFields() {
  const { fields, time_field } = opened.about;
  const named = (usual) => fields.find((field) => field.toLowerCase() === usual);
  const guess = (role) => USUAL_NAMES[role].map(named).find(Boolean) ?? "";
  const guessed = { title: guess("title"), source: guess("source"), time: time_field ?? guess("time") };
  return { ...guessed, order: "", ...choices.get(`fields ${opened.name}`) };
}

function fieldsToShow() {
  const { title, source, time } = chosenFields();
  return [title, source, time].filter(Boolean);
}

function provenanceFields() {
  const { source, time, order } = chosenFields();
  return { source_field: source, time_field: time, date_order: order };
}

function fieldChooser() {
  const chosen = chosenFields();
  const fields = opened.about.fields.map((name) => [name, name]);
  function select(role, label, options) {
    function onchange({ target }) {
      choices.set(`fields ${opened.name}`, { ...chosen, [role]: target.value });
      draw();
    }
    const option = ([value, name]) => h("option", { value, selected: value === chosen[role] }, name);
    return h("label", label, h("select", { name: role, onchange }, [["", "—"], ...options].map(option)));
  }
  return h(
    "div.card.chooser",
    select("title", t("Title field"), fields),
    select("source", t("Source field"), fields),
    select("time", t("Time field"), fields),
    select("order", t("01/02/2026 is"), [["dmy", t("1 February")], ["mdy", t("January 2")]]),
  );
}
