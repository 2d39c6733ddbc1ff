-- Returns nil for a free name, or else "<ms to live> <size> <value>". A done value
-- is cut after the longest tag there can be, since its result may be large.
local key = KEYS[1]

local ttl = redis.call('PTTL', key)
if ttl == -2 then return false end
local value = redis.call('MGET', key)[1] or ''
local head = held(value) and value or string.sub(value, 1, 30 + 1024)
return string.format('%.0f %.0f ', ttl, #value) .. head
