-- For wrk: `-- gate|json CLIENTS` sends requests for clients chosen at random, with the names that
-- `sluice bench` uses. Its last line says how many were answered, and how many failed.

local template, clients

function init(args)
  local name = "user0000000000"
  local sample = args[1] == "gate"
      and wrk.format("GET", "/v1/gate/default", {["X-Forwarded-For"] = name})
      or wrk.format("POST", "/v1/allow", {}, '{"client":"' .. name .. '"}')
  template = sample:gsub(name, "user%%010d")
  clients = tonumber(args[2])
end

function request()
  return template:format(math.random(0, clients - 1))
end

function done(summary)
  local e = summary.errors
  print(summary.requests, e.connect + e.read + e.write + e.status + e.timeout)
end
