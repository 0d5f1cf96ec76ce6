// Two texts side by side, in rows that begin at the same sentence. What only one has is marked,
// a long stretch is folded, and whole sentences that both have stand once.

// These are in letters. A Chinese character counts for two.
const SHORT = 100; // shared text below this stays in its row
const ROW = 300; // a row ends at the first shared sentence end after this
const ENDS = 110; // what a folded stretch shows of its start and of its end
const AT_FIRST = 3000; // what a pair shows before it is asked for the rest

const SENTENCE_END = /(?<=[.!?]["”’]?\s+|[。！？；]["”’]?\s*)(?![\s"”’])/;
const lengthOf = (text) => text.length + (text.match(/\p{Script=Han}/gu)?.length ?? 0);
const isFolded = (text) => lengthOf(text) >= 4 * ENDS;
const textOf = (pieces) => pieces.flatMap((piece) => piece.parts).join("");

function differences(passages) {
  if (!passages.length) return h("p.quiet", t("There is no text to compare."));
  const sample = passages.map((one) => one.same ?? one.a[0]).join("");
  const texts = h("div.texts", { lang: languageOf(sample) });
  const waiting = rowsOf(passages);
  const rest = button(t("Show the rest of the texts"), () => show(Infinity), ".more");
  function show(room) {
    while (waiting.length && (room > 0 || waiting.length === 1)) {
      room -= lengthOf(texts.appendChild(textRow(waiting.shift())).textContent);
    }
    rest.hidden = !waiting.length;
  }
  show(AT_FIRST);
  return [texts, rest];
}

/** A row is `shared` text, or the pieces of `a` and of `b`, each "own", "moved" or "shared". */
function rowsOf(passages) {
  const found = [{ a: [], b: [] }];
  const add = (side, parts, kind) => parts.join("") && found.at(-1)[side].push({ parts, kind });
  for (const passage of passages) {
    const { a, b, same, also = same } = passage;
    if (a || !(same && also)) {
      add("a", a ?? [same], a ? "own" : "moved");
      add("b", b ?? [also], a ? "own" : "moved");
      continue;
    }
    const [ours, theirs] = [same, also].map(sentencesOf);
    function share(...range) {
      add("a", [ours.slice(...range).join("")], "shared");
      add("b", [(theirs.length === ours.length ? theirs : ours).slice(...range).join("")], "shared");
    }
    // The first sentence began before this passage, and the last goes on after it.
    const size = Math.max(...["a", "b"].map((side) => lengthOf(textOf(found.at(-1)[side]))));
    const [start, end] = [size ? 1 : 0, ours.length - (passage === passages.at(-1) ? 0 : 1)];
    const whole = ours.slice(start, end).join("");
    const standsOnce = lengthOf(whole) >= SHORT || passages.length === 1;
    if (standsOnce || (size >= ROW && ours.length > 1)) {
      share(0, start);
      found.push({ shared: standsOnce ? whole : "" }, { a: [], b: [] });
      share(standsOnce ? end : start);
    } else {
      add("a", [same], "shared");
      add("b", [also], "shared");
    }
  }
  return found.filter((row) => row.shared ?? row.a.length + row.b.length);
}

/** The last is empty if the text ends with a sentence. */
function sentencesOf(text) {
  const sentences = `${text}x`.split(SENTENCE_END);
  return sentences.with(-1, sentences.at(-1).slice(0, -1));
}

function textRow({ shared, a, b }) {
  const cell = (name, label, content) => h(name, { "data-side": label, dir: "auto" }, content);
  if (shared) return cell("p.shared", t("Both"), folded(shared));
  const side = (tag, pieces) =>
    withoutCrumbs(pieces).map(({ parts, kind }) => {
      if (kind !== "own") return folded(parts[0]);
      const words = parts.with(-1, parts.at(-1).trimEnd());
      const content = words.map((part, at) => (at % 2 ? h("b.figure", part) : folded(part)));
      return [h(tag, content), words.at(-1) !== parts.at(-1) && " "];
    });
  return h("div.differing", cell("p.a", "A", side("del", a)), cell("p.b", "B", side("ins", b)));
}

/** A long addition has a few phrases in common with any text. It is still one, to be folded. */
function withoutCrumbs(pieces) {
  const joined = [];
  const isLong = (one) => one?.kind === "own" && one.parts.length === 1 && isFolded(one.parts[0]);
  const isCrumb = (one) => one?.kind === "moved" && lengthOf(one.parts[0]) < SHORT;
  for (const piece of pieces) {
    const isOneAddition = isLong(joined.at(-2)) && isCrumb(joined.at(-1)) && isLong(piece);
    joined.push(isOneAddition ? { kind: "own", parts: [textOf([...joined.splice(-2), piece])] } : piece);
  }
  return joined;
}

function folded(whole) {
  const text = whole.replace(/\s+/g, " ");
  if (!isFolded(text)) return text;
  const characters = [...text];
  const ends = Math.round((ENDS * text.length) / lengthOf(text));
  const atSpace = (at) => at + characters.slice(at, at + 15).indexOf(" ") + 1;
  const [start, end] = [atSpace(ends), atSpace(characters.length - ends)];
  const part = (...range) => characters.slice(...range).join("");
  const label = t("{0} more characters", end - start);
  const unfold = button(label, () => unfold.replaceWith(part(start, end)), ".unfold");
  return [part(0, start), unfold, part(end)];
}
