-- Goes before each script that changes a card, whose first three keys these are. `changed` has the latest changed
-- sessions, each with the number of its last change, so that a replica fetches only those.
local cards, changed, last_change = unpack(KEYS)

local function set_card(id, card)
  if card then
    redis.call('HSET', cards, id, card)
  else
    redis.call('HDEL', cards, id)
  end
  if redis.call('ZADD', changed, redis.call('INCR', last_change), id) == 1 then
    redis.call('ZREMRANGEBYRANK', changed, 0, -CHANGES_KEPT - 1)
  end
end

