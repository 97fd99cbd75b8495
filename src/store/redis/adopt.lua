-- Stores a session that has been moved here, from its fields and values in turn, unless it is here already.
local session, id, card = KEYS[4], ARGV[1], ARGV[2]

if redis.call('EXISTS', session) == 0 then
  for place = 3, #ARGV, 2 do
    redis.call('HSET', session, ARGV[place], ARGV[place + 1])
  end
  set_card(id, card)
end
