-- The peer: the same two limits as one would write them for Redis. A token bucket as GCRA in a
-- string, and an exact sliding window in a sorted set, checked together and recorded together.
--
-- KEYS: the client's bucket, the service's window.
-- ARGV: burst, refill interval, limit, window. Times are in microseconds.
-- Returns 0 if the request is accepted, and otherwise the wait.
local burst, interval = tonumber(ARGV[1]), tonumber(ARGV[2])
local limit, window = tonumber(ARGV[3]), tonumber(ARGV[4])
local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2]

local full_at = math.max(tonumber(redis.call('GET', KEYS[1])) or now, now) + interval
local wait = full_at - burst * interval - now

redis.call('ZREMRANGEBYSCORE', KEYS[2], '-inf', now - window)
local used = redis.call('ZCARD', KEYS[2])
if used >= limit then
  wait = math.max(wait, redis.call('ZRANGE', KEYS[2], 0, 0, 'WITHSCORES')[2] + window - now)
end
if wait > 0 then return wait end

redis.call('SET', KEYS[1], full_at, 'PX', math.ceil((full_at - now) / 1000))
redis.call('ZADD', KEYS[2], now, time[1] .. time[2] .. ':' .. used)
return 0
