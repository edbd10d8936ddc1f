"""The atomic steps of `RedisStore`, in Lua.

A map's row is its entry's number (12 digits), its claim (32), and its record, which a dropped
map lacks. A claim is in `writing` until its map appears, and in `dropped` once it has gone.

A server at `maxmemory` refuses a script whose first write could take memory, and lets one go on
that has written already. So each script that frees space starts with a deletion.
"""

NUMBER_WIDTH = 12
RECORD_OFFSET = NUMBER_WIDTH + 32

# A full server refuses the write, and must still open so that it can be emptied.
VERSION = """
redis.pcall('SETNX', KEYS[1], ARGV[1])
return redis.call('GET', KEYS[1]) or ARGV[1]
"""

TAIL = "return {redis.call('LLEN', KEYS[1]), redis.call('LINDEX', KEYS[1], -1) or ''}"

# Keys: ids, counters, writing, manifests, log. Values: name, claim, handles.
BEGIN = """
local name, id = ARGV[1]
repeat
    local count = redis.call('HINCRBY', KEYS[2], name, 1)
    if name == '' then id = 'm' .. count
    elseif count == 1 then id = name
    else id = name .. '_' .. count end
until redis.call('SADD', KEYS[1], id) == 1
redis.call('ZADD', KEYS[3], redis.call('TIME')[1], ARGV[2])
redis.call('HSET', KEYS[4], ARGV[2], ARGV[3])
return {id, redis.call('LLEN', KEYS[5]), redis.call('LINDEX', KEYS[5], -1) or ''}
"""

# A script that logs starts with the keys log and sessions, and the values session, expected
# length and entry. It returns nothing when done, or the log's tail if that has moved.
_CHECK_TAIL = f"if redis.call('LLEN', KEYS[1]) ~= tonumber(ARGV[2]) then {TAIL} end"
_PUSH = """
redis.call('RPUSH', KEYS[1], ARGV[3])
redis.call('SADD', KEYS[2], ARGV[1])
"""
_DROP_ROW = f"""
local function drop(id, row)
    redis.call('HDEL', KEYS[4], id)
    redis.call('SADD', KEYS[3], string.sub(row, {NUMBER_WIDTH + 1}, {RECORD_OFFSET}))
    redis.call('HSET', KEYS[4], id, string.sub(row, 1, {RECORD_OFFSET}))
end
"""

APPEND = f"{_CHECK_TAIL} {_PUSH} return {{}}"

# Further keys: writing, maps. Further values: id, claim, record. A client may send it twice.
COMMIT = f"""
if redis.call('HEXISTS', KEYS[4], ARGV[4]) == 1 then return {{}} end
if not redis.call('ZSCORE', KEYS[3], ARGV[5]) then
    return redis.error_reply('the ingest was given up as abandoned, or the server lost it')
end
{_CHECK_TAIL} {_PUSH}
local number = string.format('%0{NUMBER_WIDTH}d', ARGV[2])
redis.call('HSET', KEYS[4], ARGV[4], number .. ARGV[5] .. ARGV[6])
redis.call('ZREM', KEYS[3], ARGV[5])
return {{}}
"""

# Further keys: dropped, maps. Further value: id.
DROP = f"""{_DROP_ROW}
local row = redis.call('HGET', KEYS[4], ARGV[4])
if not row or #row <= {RECORD_OFFSET} then return {{}} end
{_CHECK_TAIL}
drop(ARGV[4], row) {_PUSH}
return {{}}
"""

# Further keys: dropped, maps, ids, counters. Further value: the JSON of the ids, those of them that
# are keys, and each rewrite as its number, the SHA-1 of the old entry, and the new one. A deleted
# entry stays as an empty one, so that an entry's number is still its place.
EXPIRE_LOG = f"""{_DROP_ROW}
{_CHECK_TAIL}
local ids, keys, rewrites = unpack(cjson.decode(ARGV[4]))
for _, each in ipairs(rewrites) do
    if redis.sha1hex(redis.call('LINDEX', KEYS[1], each[1]) or '') ~= each[2] then return 0 end
end
redis.call('SREM', KEYS[2], ARGV[1]) {_PUSH}
for _, each in ipairs(rewrites) do redis.call('LSET', KEYS[1], each[1], each[3]) end
for _, id in ipairs(ids) do
    local row = redis.call('HGET', KEYS[4], id)
    if row and #row > {RECORD_OFFSET} then drop(id, row) end
end
for _, id in ipairs(keys) do
    redis.call('HDEL', KEYS[4], id)
    redis.call('SREM', KEYS[5], id)
    redis.call('HDEL', KEYS[6], id)
end
return {{}}
"""

# Keys: log, sessions, dropped, maps. Value: session.
DROP_SESSION = f"""{_DROP_ROW}
redis.call('DEL', KEYS[1])
redis.call('SREM', KEYS[2], ARGV[1])
local rows = redis.call('HGETALL', KEYS[4])
for at = 1, #rows, 2 do
    if #rows[at + 1] > {RECORD_OFFSET} then drop(rows[at], rows[at + 1]) end
end
"""

# Keys: writing, dropped, manifests. Values: claim, handles. Unless its commit went through
# unheard, a writer that failed hands its nodes to gc, even if gc has been there already.
ABANDON = """
if redis.call('ZREM', KEYS[1], ARGV[1]) + redis.call('HSETNX', KEYS[3], ARGV[1], ARGV[2]) > 0 then
    redis.call('SADD', KEYS[2], ARGV[1])
end
"""

# Keys: writing, dropped. Value: the age at which a writer is taken for dead.
EXPIRE = """
local before = redis.call('TIME')[1] - ARGV[1]
for _, claim in ipairs(redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', before)) do
    redis.call('ZREM', KEYS[1], claim)
    redis.call('SADD', KEYS[2], claim)
end
return redis.call('SMEMBERS', KEYS[2])
"""

# Keys: dropped, manifests. Value: claim.
FORGET = "redis.call('SREM', KEYS[1], ARGV[1]) redis.call('HDEL', KEYS[2], ARGV[1])"

# Key: counts. Values: a key and the number to add to it, by turns.
COUNT = "for at = 1, #ARGV, 2 do redis.call('HINCRBY', KEYS[1], ARGV[at], ARGV[at + 1]) end"

# Key: a node. Value: claim. Returns the bytes freed.
RELEASE = """
if redis.call('HDEL', KEYS[1], ARGV[1]) == 0 or redis.call('HLEN', KEYS[1]) > 1 then return 0 end
local size = redis.call('HSTRLEN', KEYS[1], 'data')
if size > 0 then redis.call('DEL', KEYS[1]) end
return size
"""

# Key: a node. Returns whether it was collectable.
KEEP = """
if redis.call('EXISTS', KEYS[1]) == 0 then return 0 end
return redis.call('HSETNX', KEYS[1], 'permanent', 1)
"""
