-- Marks names as done if they are ours or free, and wakes all their waiters.
-- Returns the positions of the keys that are another's.
local channels, ours = ARGV[1], ARGV[2]

if allAsWritten(redis.call('MGET', unpack(KEYS)), ours) then
  for i, key in ipairs(KEYS) do
    overwrite(key, ARGV[2 * i + 1], ARGV[2 * i + 2])
  end
  return ''
end

local missed = {}
for i, key in ipairs(KEYS) do
  local done, ttl = ARGV[2 * i + 1], ARGV[2 * i + 2]
  -- Read one by one: a former holder and its successor may be in the same batch.
  local value = redis.call('MGET', key)[1]
  local token, line = held(value)
  if token == tokenOf(done) or (not value and redis.call('EXISTS', key) == 0) then
    overwrite(key, done, ttl)
    wake(channels, key, line or '')
  elseif value and string.sub(value, 1, 26) == string.sub(done, 1, 26) then
    redis.call('PEXPIRE', key, ttl) -- a resend: write again, so that WAIT covers it
  else
    missed[#missed + 1] = i
  end
end
return table.concat(missed, ' ')
