-- Deletes a session and its card. Returns more than 0 if there was either.
local session, id = KEYS[4], ARGV[1]

local found = redis.call('DEL', session) + redis.call('HEXISTS', cards, id)
if found > 0 then
  set_card(id, nil)
end
return found
