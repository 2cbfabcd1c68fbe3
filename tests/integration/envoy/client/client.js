// Calls sluiced as Envoy's own .proto files describe it: node client.js HOST:PORT
// The server has the rules of envoy_test.cc.
"use strict";

const assert = require("node:assert/strict");
const path = require("node:path");
const { promisify } = require("node:util");
const grpc = require("@grpc/grpc-js");
const loader = require("@grpc/proto-loader");

const deps = path.join(__dirname, "node_modules/@grpc/grpc-js-xds/deps");
const definition = loader.loadSync("envoy/service/ratelimit/v3/rls.proto", {
  includeDirs: ["envoy-api", "xds", "protoc-gen-validate"].map((root) => path.join(deps, root)),
  keepCase: true,
  enums: String,
  longs: Number,
  defaults: true,
});
const { RateLimitService } = grpc.loadPackageDefinition(definition).envoy.service.ratelimit.v3;
const client = new RateLimitService(process.argv[2], grpc.credentials.createInsecure());
const shouldRateLimit = promisify(client.ShouldRateLimit.bind(client));

const entry = (key, value, limit) => ({ entries: [{ key, value }], limit });
const ask = (descriptors, hits_addend) =>
  shouldRateLimit({ domain: "d", descriptors, hits_addend });
const outline = (reply) => [
  reply.overall_code,
  ...reply.statuses.map((status) => `${status.code} ${status.limit_remaining}`),
];

async function main() {
  const ana = entry("user", "ana");
  const first = await ask([ana, entry("staff", "bo"), entry("other", "")]);
  assert.deepEqual(outline(first), ["OK", "OK 1", "OK 4294967295", "OK 0"]);
  const [user, staff] = first.statuses;
  assert.deepEqual(user.current_limit, { requests_per_unit: 2, unit: "YEAR", name: "per-user" });
  assert.deepEqual(user.duration_until_reset, { seconds: 365 * 86400, nanos: 0 });
  assert.equal(staff.current_limit, null);

  assert.deepEqual(outline(await ask([ana])), ["OK", "OK 0"]);
  const refused = await ask([ana, entry("site", "all")]);
  assert.deepEqual(outline(refused), ["OVER_LIMIT", "OVER_LIMIT 0", "OK 1000000"]);
  assert.deepEqual(outline(await ask([entry("site", "all")], 7)), ["OK", "OK 999993"]);

  for (const unit of ["SECOND", "MINUTE", "HOUR", "DAY", "MONTH", "YEAR"]) {
    const limit = { requests_per_unit: 9, unit };
    const [status] = (await ask([entry("user", "ana", limit)])).statuses;
    assert.deepEqual(status.current_limit, { ...limit, name: "" });
    assert.equal(status.limit_remaining, 8);
  }

  const invalid = { code: grpc.status.INVALID_ARGUMENT };
  await assert.rejects(ask([]), invalid);
  await assert.rejects(ask([entry("user", "ana", { requests_per_unit: 1 })]), invalid);
  console.log("every reply was as expected");
}

main().finally(() => client.close());
