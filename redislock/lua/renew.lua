-- Extends leases. Returns the positions of the keys that are no longer ours.
local values = redis.call('MGET', unpack(KEYS))
local missed = {}

for i, key in ipairs(KEYS) do
  local mine = ARGV[2 * i - 1]
  if values[i] == mine or held(values[i]) == tokenOf(mine) then
    redis.call('PEXPIRE', key, ARGV[2 * i])
  else
    missed[#missed + 1] = i
  end
end
return table.concat(missed, ' ')
