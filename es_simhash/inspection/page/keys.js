// The keyboard. Keys act on the pair in view, which is outlined, and never while someone types.

const READING_LINE = 0.4; // of the window's height
const allPairs = () => [...document.querySelectorAll(".pair")];
const isTyping = (element) => element.matches("input, textarea, select");
let current = null;

/** The current pair while its buttons are well in view, and otherwise the one being read. */
function pairInView() {
  const box = (card) => card.getBoundingClientRect();
  if (current?.isConnected) {
    const { top, bottom } = box(current);
    if (top >= 0 && (top < 0.6 * innerHeight || bottom <= innerHeight)) return current;
  }
  const seen = allPairs().filter((card) => box(card).bottom > 0 && box(card).top < innerHeight);
  return seen.find((card) => box(card).bottom > READING_LINE * innerHeight) ?? seen.at(-1) ?? null;
}

function makeCurrent(card) {
  if (card === current) return;
  current?.classList.remove("current");
  card?.classList.add("current");
  current = card;
}

function goToPair(step) {
  const cards = allPairs();
  const card = cards[cards.indexOf(current) + step] ?? current;
  makeCurrent(card);
  card?.focus({ preventScroll: true });
  card?.scrollIntoView();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || isTyping(event.target)) return;
  const key = event.key.toLowerCase();
  makeCurrent(pairInView());
  const control = current?.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
  if (key === "j" || key === "k") goToPair(key === "j" ? 1 : -1);
  else if (key === "/") document.querySelector("header input")?.focus();
  else if (!control?.checkVisibility()) return;
  else if (!event.repeat) {
    current.focus({ preventScroll: true });
    control.dispatchEvent(new Event("shortcut"));
  }
  event.preventDefault();
}

function onScroll() {
  makeCurrent(pairInView());
  // Keys must not go on into a note that was scrolled away.
  const focused = document.activeElement;
  if (focused.closest(".pair") && focused.getBoundingClientRect().bottom < 0) focused.blur();
}

const keyHelp = (...keys) =>
  h("p.keys", keys.map(([key, what]) => h("span", h("kbd", key), what)));

addEventListener("keydown", onKey);
addEventListener("scroll", onScroll, { passive: true });
addEventListener("focusin", ({ target }) => makeCurrent(target.closest?.(".pair") ?? current));
new ResizeObserver(() => makeCurrent(pairInView())).observe(document.body);
