-- Frees names, or offers each to the first in its line. A token that is only in
-- the line leaves it. Returns the positions of the keys that were not ours.
local channels, ours, offerTTL = ARGV[1], ARGV[2], '500'

local values = redis.call('MGET', unpack(KEYS))
if allAsWritten(values, ours) then
  redis.call('DEL', unpack(KEYS))
  return ''
end

local missed, seen, at = {}, {}, 1
for i, key in ipairs(KEYS) do
  local mine = string.sub(ours, at + 4, at + 25)
  at = at + headSize(ours, at)
  local value = values[i]
  if seen[key] then value = redis.call('MGET', key)[1] end -- this batch may have changed it
  seen[key] = true

  local token, line = held(value)
  if token ~= mine then
    missed[#missed + 1] = i
    local place = token and string.find(line, mine, 1, true)
    if place then
      local head = string.sub(value, 1, #value - #line)
      redis.pcall('SET', key, head .. string.sub(line, 1, place - 1) .. string.sub(line, place + 44), 'KEEPTTL')
    end
  elseif line == '' then
    redis.call('DEL', key)
  else
    overwrite(key, 'dg1h' .. string.sub(line, 1, 22) .. '0000' .. string.sub(line, 45), offerTTL)
    wake(channels, key, string.sub(line, 1, 44))
  end
end
return table.concat(missed, ' ')
