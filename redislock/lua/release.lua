-- Frees names, or offers each to the first in its line. A token that is only in
-- the line leaves it. Returns the positions of the keys that were not ours.
local channels, offerTTL = ARGV[1], 500
local values = redis.call('MGET', unpack(KEYS))
local free, missed = {}, {}

local function releaseContended(i, key, mine)
  local value = redis.call('MGET', key)[1] -- again: this batch may have changed it
  local token, line = held(value)
  if token ~= mine then
    missed[#missed + 1] = i
    local at = token and string.find(line, mine, 1, true)
    if at then
      local head = string.sub(value, 1, #value - #line)
      redis.pcall('SET', key, head .. string.sub(line, 1, at - 1) .. string.sub(line, at + 44), 'KEEPTTL')
    end
  elseif line == '' then
    free[#free + 1] = key
  else
    allowWhenFull(key, offerTTL)
    redis.call('SET', key, 'dg1h' .. string.sub(line, 1, 22) .. '0000' .. string.sub(line, 45), 'PX', offerTTL)
    wake(channels, key, string.sub(line, 1, 44))
  end
end

for i, key in ipairs(KEYS) do
  if values[i] == ARGV[i + 1] then
    free[#free + 1] = key
  else
    releaseContended(i, key, tokenOf(ARGV[i + 1]))
  end
end
if #free > 0 then redis.call('DEL', unpack(free)) end
return missed
