-- Put in front of every script. value.go is its twin; docs/redis-format.md describes both.

local function tokenOf(value)
  return string.sub(value, 5, 26)
end

-- Returns the token and the line of waiters of a held value, and nothing for any other.
local function held(value)
  if not value or string.sub(value, 1, 4) ~= 'dg1h' then return end
  local digits = string.match(string.sub(value, 27, 30), '^%x%x%x%x$')
  if not digits then return end
  local head = 30 + tonumber(digits, 16)
  if #value < head or (#value - head) % 44 ~= 0 then return end
  return tokenOf(value), string.sub(value, head + 1)
end

-- Usually every key is as its holder wrote it. ours is those held values end to end,
-- so that one comparison shows it.
local function allAsWritten(values, ours)
  local allExist, all = pcall(table.concat, values)
  return allExist and all == ours
end

-- A full Redis refuses SET only to a script that has written nothing yet.
-- Not DEL: the key must stay, or a slot that is moving would count it as gone.
local function allowWhenFull(key, ttl)
  redis.call('PEXPIRE', key, ttl)
end

-- pcall, because an ACL may grant no channels; such waiters poll.
local function wake(channels, key, line)
  for at = 1, #line, 44 do
    redis.pcall('PUBLISH', channels .. string.sub(line, at + 22, at + 43), key)
  end
end
