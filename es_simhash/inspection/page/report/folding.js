// Searches a report's texts as the rule reads them: without case, width, script or punctuation.

const SIMPLIFIED = new Map(
  Object.entries(data.variants).flatMap(([one, others]) => [...others].map((other) => [other, one])),
);
const letterCache = new Map();

function lettersOf(character) {
  if (!letterCache.has(character)) {
    const plain = [...character.normalize("NFKD").toUpperCase().toLowerCase()];
    const letters = plain.map((one) => SIMPLIFIED.get(one) ?? one).join("");
    letterCache.set(character, letters.replace(/[^\p{L}\p{N}\p{M}]/gu, ""));
  }
  return letterCache.get(character);
}

const foldText = (text) => [...text].map(lettersOf).join("");

/** Where `text` has these folded letters, as [start, end] in characters. */
function placeOf(letters, text) {
  const at = foldText(text).indexOf(letters);
  const origins = [...text].flatMap((one, place) => Array(lettersOf(one).length).fill(place));
  return at < 0 ? null : [origins[at], origins[at + letters.length - 1] + 1];
}

function snippetOf(text, places) {
  const [characters, parts] = [[...text], []];
  const cut = (...range) => characters.slice(...range).join("");
  let at = 0;
  for (const [start, end] of places.toSorted((x, y) => x[0] - y[0])) {
    if (start < at) continue;
    const keep = parts.length ? 60 : 0;
    const isShort = start - at <= keep + 60;
    parts.push(isShort ? cut(at, start) : `${cut(at, at + keep)}…${cut(start - 60, start)}`, cut(start, end));
    at = end;
  }
  return [...parts, cut(at, at + 160) + (characters.length > at + 160 ? "…" : "")];
}

/** Each document once, with the first pair that it is in. */
function documentsIn(pairs) {
  const found = new Map();
  for (const pair of pairs) {
    const a = pair.passages.map((one) => one.same ?? one.a.join(""));
    const b = pair.passages.map((one) => one.also ?? one.same ?? one.b.join(""));
    for (const [{ id, fields }, parts] of [[pair.a, a], [pair.b, b]]) {
      const text = [parts.join(""), ...Object.values(fields), id].join("\n");
      if (!found.has(id)) found.set(id, { id, fields, text, href: link("pair", pair.a.id, pair.b.id) });
    }
  }
  return [...found.values()].map((one) => ({ ...one, letters: foldText(one.text) }));
}

let searched = null;

/** Those with the whole phrase come before those with each of its words. */
function searchPairs(pairs, words, limit) {
  searched ??= documentsIn(pairs);
  const phrase = foldText(words);
  const terms = (words.match(/["“][^"“”]+["”]|\S+/g) ?? []).map(foldText).filter(Boolean);
  const hasPhrase = (one) => one.letters.includes(phrase);
  const found = searched.filter((one) => phrase && terms.every((term) => one.letters.includes(term)));
  const hits = found.toSorted((x, y) => hasPhrase(y) - hasPhrase(x)).slice(0, limit).map((one) => {
    const places = (hasPhrase(one) ? [phrase] : terms).map((term) => placeOf(term, one.text));
    return { ...one, snippet: snippetOf(one.text, places) };
  });
  return { hits, has_more: found.length > limit };
}
