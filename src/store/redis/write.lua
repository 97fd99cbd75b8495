-- Adds an entry to a session's log, if the session is as the replica last saw it. With a state, begins the log anew.
local session, counter, all_terms = unpack(KEYS, 4)
local acknowledged, version, length, entry, id, card, new_version, state, marks, stamp, terms = unpack(ARGV)

if tonumber(redis.call('GET', counter) or 0) < tonumber(acknowledged) then
  return {'lost', 0, {}}
end

local found = redis.call('HMGET', session, 'version', 'length')
local found_version, found_length = found[1] or '', tonumber(found[2] or 0)
length = tonumber(length)
if found_version ~= version or found_length < length then
  return {'other', 0, redis.call('HGETALL', session)}
elseif found_length > length then
  local news = {'length', found[2]}
  for place = length + 1, found_length do
    table.insert(news, tostring(place))
    table.insert(news, redis.call('HGET', session, place) or '')
  end
  return {'longer', 0, news}
end

-- HSET goes first: a full Redis refuses only a script's first write.
if state then
  redis.call('HSET', session, 'version', new_version, 'state', state, 'marks', marks, 'terms', stamp, 'length', 1, 1, entry)
  for place = 2, length do
    redis.call('HDEL', session, place)
  end
  redis.call('HDEL', session, 'view')
  redis.call('HSETNX', all_terms, stamp, terms)
else
  redis.call('HSET', session, 'length', length + 1, length + 1, entry)
end
set_card(id, card)
local writes = redis.call('INCR', counter)
redis.call('EXPIRE', counter, 30 * 86400)
return {'done', writes, {}}
