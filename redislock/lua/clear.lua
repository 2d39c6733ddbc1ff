-- Deletes a key if its value begins as it did when it was inspected, and wakes its waiters.
-- Returns nil if that is done.
local key, seen, channels = KEYS[1], ARGV[1], ARGV[3]

local value = redis.call('MGET', key)[1] or ''
if string.sub(value, 1, 26) ~= seen or redis.call('DEL', key) == 0 then return '' end
local _, line = held(value)
wake(channels, key, line or '')
return false
