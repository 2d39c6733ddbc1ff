-- Takes a name, or joins its line. Returns our value if it is now ours, or else the value in the way.
-- Not nil, which the client is slow to sort out as an error.
local key, mine, ttl, waiter = KEYS[1], ARGV[1], ARGV[2], ARGV[3]

local value = redis.call('MGET', key)[1] -- unlike GET, no error on a key of another type
if not value then
  if redis.call('SET', key, mine, 'NX', 'PX', ttl) then return mine end
  return ''
end

local token, line = held(value)
if token == tokenOf(mine) then -- a resend, or our turn has come
  overwrite(key, mine .. line, ttl)
  return mine
end
if token and waiter ~= '' and not string.find(line, waiter, 1, true) then
  redis.pcall('APPEND', key, waiter) -- refused by a full Redis; the waiter then polls
end
return value
