// Sends the records on standard input with the bulk helper, packed, after sniffing.
import { json } from "node:stream/consumers";
import { Client } from "@elastic/elasticsearch";

const [node, index] = process.argv.slice(2);
const client = new Client({ node, compression: true, sniffOnStart: true });
await new Promise((resolve, reject) =>
  client.diagnostic.once("sniff", (error) => (error ? reject(error) : resolve())),
);
const { failed } = await client.helpers.bulk({
  datasource: await json(process.stdin),
  onDocument: ({ id }) => ({ index: { _index: index, _id: id } }),
  flushBytes: 5000,
  concurrency: 1,
});
process.exit(failed ? 1 : 0);
