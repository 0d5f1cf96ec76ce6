// Calls the service's API for the open index. The browser adds the user's own credentials.

const opened = { name: null, about: null, queue: null };

/** `values` go into the query string of a GET, and into the body of anything else. */
async function api(method, path, values = {}) {
  const base = location.origin + location.pathname;
  const url = new URL(`../${encodeURIComponent(opened.name)}/_simhash/${path}`, base);
  const request = { method, headers: { "content-type": "application/json" } };
  if (method === "POST") request.body = JSON.stringify(values);
  for (const [name, value] of method === "GET" ? Object.entries(values) : []) {
    for (const one of [value].flat()) if (one) url.searchParams.append(name, one);
  }
  const reply = await fetch(url, request).catch(() => {
    throw new Error(t("The service does not answer. Check that es-simhash serve is running."));
  });
  const body = await reply.json().catch(() => null);
  if (reply.ok && body) return body;
  throw new Error(body?.error?.reason ?? t("The service answered with status {0}.", reply.status));
}

/** The undecided pairs of the parts that have been read so far. */
class Queue {
  found = new Map();
  examined = 0;
  documents = 0;
  after = "";
  reading = null;

  get isDone() {
    return this.after === null;
  }

  /** Reads one more part, or waits for the one that is being read. */
  advance() {
    this.reading ??= api("GET", "queue", { after: this.after })
      .then((part) => {
        // Each side of a near miss may find the other.
        for (const row of part.pairs) this.found.set(keyOf(row.ids), this.found.get(keyOf(row.ids)) ?? row);
        Object.assign(this, { after: part.after, documents: part.documents });
        this.examined = this.isDone ? part.documents : this.examined + part.examined;
      })
      .finally(() => (this.reading = null));
    return this.reading;
  }

  rows() {
    const undecided = [...this.found.values()].filter((row) => !decisions.on(row.ids));
    return undecided.sort((x, y) => x.margin - y.margin);
  }

  pair(row) {
    return source.pair(...row.ids);
  }

  summary(count) {
    return t("{0} {pair|pairs} in the {1} of {2} documents examined.", count, this.examined, this.documents);
  }
}

function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}
