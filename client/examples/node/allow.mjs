// Makes three requests as one client, and waits whenever Sluice says to.

import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

async function waitUntilAllowed(limiter, client) {
  const allow = promisify(limiter.allow.bind(limiter));
  for (;;) {
    // An error is not retried: the request may have been charged all the same.
    const reply = await allow({ client }, { deadline: Date.now() + 2000 });
    if (reply.allowed) return;
    if (reply.exceedsCapacity) throw new Error(`limit ${reply.limit} can never allow this request`);
    const wait = reply.retryAfter.seconds + reply.retryAfter.nanos / 1e9;
    console.log(`refused by limit ${reply.limit}: waiting ${wait.toFixed(3)} s`);
    // A timer longer than 24 days would fire at once.
    await sleep(Math.ceil(Math.min(wait, 86400) * 1000));
  }
}

const [proto, server, client] = process.argv.slice(2);
if (client === undefined) {
  console.error("usage: allow.mjs RATE_LIMITER_PROTO HOST:PORT CLIENT");
  process.exit(1);
}
const definition = protoLoader.loadSync(proto, { longs: Number, defaults: true });
const { RateLimiter } = grpc.loadPackageDefinition(definition).sluice.v1;
const limiter = new RateLimiter(server, grpc.credentials.createInsecure());
try {
  for (const request of [1, 2, 3]) {
    await waitUntilAllowed(limiter, client);
    console.log(`request ${request} allowed`);
  }
} catch (error) {
  console.error(`${server}: ${error.message}`);
  process.exitCode = 1;
} finally {
  limiter.close();
}
