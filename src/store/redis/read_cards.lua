-- The cards that have changed since a replica last read, or word that it must read them all.
--
-- Each reading leaves its number in `reading`. Redis that has gone back to a snapshot has a lower one, which the
-- number of changes would not show: others may have brought that up again.
local cards, changed, last_change, reading = unpack(KEYS)
local last_reading, this_reading, after, page = unpack(ARGV)

local last = tonumber(redis.call('GET', last_change) or 0)
local oldest = redis.call('ZRANGE', changed, 0, 0, 'WITHSCORES')[2]
local is_lost = last_reading == '0'
  or tonumber(redis.call('GET', reading) or 0) < tonumber(last_reading)
  or last < tonumber(after)
  or redis.call('ZCARD', changed) >= CHANGES_KEPT and tonumber(oldest) > after + 1

local news, reached = {}, last
if not is_lost then
  local found = redis.call('ZRANGEBYSCORE', changed, '(' .. after, '+inf', 'WITHSCORES', 'LIMIT', 0, page)
  for place = 1, #found, 2 do
    table.insert(news, {found[place], redis.call('HGET', cards, found[place])})
  end
  if #news == tonumber(page) then
    reached = tonumber(found[#found])
  end
end

local noted = last_reading
if is_lost or #news > 0 then
  -- DEL goes first: a full Redis refuses only a script's first write, and never that one.
  redis.call('DEL', reading)
  redis.call('SET', reading, this_reading, 'EX', 86400)
  noted = this_reading
end
return {is_lost and 1 or 0, noted, reached, reached < last and 1 or 0, redis.call('HLEN', cards), news}
