// Builds elements. A string always becomes a text node, never markup.

const embedded = (id) => JSON.parse(document.getElementById(id).textContent);
const data = embedded("data");

/** As in h("a.button", { href }, "Open"). The attributes are optional, and `onx` is a listener. */
function h(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(key, value);
  }
  return fill(element, children);
}

/** Replaces the children. Lists are flattened, and what is false, zero or missing is left out. */
function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

const button = (label, onclick, classes = "") =>
  h(`button${classes}`, { type: "button", onclick }, label);

/** Browsers choose fonts and line breaks by the language. Empty means unknown. */
const languageOf = (text) => (/\p{Script=Han}/u.test(text) ? "zh" : "");
const userText = (name, text) => h(name, { lang: languageOf(text), dir: "auto" }, text);

const errorNotice = (error) => h("p.notice.error", { role: "alert" }, error.message);

/** A place that says it is waiting, and then shows what `make` gives, or why it failed. */
function later(make, waiting = t("Loading…")) {
  const place = h("div", { "aria-busy": "true" }, h("p.quiet", waiting));
  make()
    .then((made) => fill(place, made))
    .catch((error) => fill(place, errorNotice(error), button(t("Try again"), again)))
    .finally(() => place.removeAttribute("aria-busy"));
  const again = () => place.replaceWith(later(make, waiting));
  return place;
}

/** A list that draws its items a page at a time. */
function paged(items, draw, size = 50) {
  const list = h("ol.rows");
  const more = button(t("Show more"), showMore, ".more");
  function showMore() {
    const shown = list.children.length;
    list.append(...items.slice(shown, shown + size).map(draw));
    more.hidden = list.children.length === items.length;
  }
  showMore();
  return [list, more];
}

/** A browser may refuse storage. A choice then lasts as long as the page. */
const choices = {
  made: new Map(),
  get(key) {
    try {
      return this.made.get(key) ?? JSON.parse(localStorage.getItem(`es-simhash ${key}`));
    } catch {
      return null;
    }
  },
  set(key, value) {
    this.made.set(key, value);
    try {
      localStorage.setItem(`es-simhash ${key}`, JSON.stringify(value));
    } catch {}
  },
};
