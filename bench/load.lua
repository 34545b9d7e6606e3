-- wrk's side of bench/load.py. Arguments: a file of items, one a line, the number of threads, the kind of
-- exchange, and the status and the text that an answer must have.
local ffi = require("ffi")
ffi.cdef([[
  int clock_gettime(int clock, long *time);
  int sodium_init(void);
  int sodium_hex2bin(char *, size_t, const char *, size_t, const char *, size_t *, const char **);
  char *sodium_bin2base64(char *, size_t, const char *, size_t, int variant);
  int crypto_hash_sha256(char *, const char *, unsigned long long);
  void *d2i_ECPrivateKey(void *, const char **, long);
  int ECDSA_sign(int, const char *, int, char *, unsigned *, void *key);
  int crypto_sign_detached(char *, void *, const char *, unsigned long long, const char *key);
]])
local sodium = ffi.load("libsodium.so.23")
local MONOTONIC, URL_SAFE = 1, 7
local JSON = { ["Content-Type"] = "application/json" }
local clock, buffer = ffi.new("long[2]"), ffi.new("char[1024]")

local function milliseconds()
  ffi.C.clock_gettime(MONOTONIC, clock)
  return tonumber(clock[0]) * 1e3 + tonumber(clock[1]) / 1e6
end

local function base64(bytes)
  return ffi.string(sodium.sodium_bin2base64(buffer, 1024, bytes, #bytes, URL_SAFE))
end

local function statement(nonce, hex_key)
  local claims = '{"aud":"http://%s:%s","nonce":"%s","iat":%d,"exp":%d,"amr":["fpt"]}'
  local now, key = os.time(), ffi.new("char[64]")
  local text = base64('{"alg":"EdDSA","typ":"JWT"}') .. "."
    .. base64(claims:format(wrk.host, wrk.port, nonce, now, now + 120))
  sodium.sodium_hex2bin(key, 64, hex_key, #hex_key, nil, nil, nil)
  sodium.crypto_sign_detached(buffer, nil, text, #text, key)
  return text .. "." .. base64(ffi.string(buffer, 64))
end

-- Globals are what `done` can read of a thread.
items, turn, times, completed, failure = {}, 1, {}, 0, nil
local expected_status, expected_text, nonce, began

-- `ask` makes the next request for an item, and must change nothing: wrk also calls it to try the script.
-- `hear` takes an answer, and returns true if the exchange has another step.
local kinds = {}

-- An item is a header.
function kinds.get(path)
  for index, header in ipairs(items) do
    local name, value = header:match("(.-): (.*)")
    items[index] = wrk.format("GET", path, { [name] = value })
  end
  return function(item) return item end
end

-- An item is a body.
function kinds.post(path, content_type, authorization)
  local headers = { ["Content-Type"] = content_type, Authorization = authorization }
  return function(item) return wrk.format("POST", path, headers, item) end
end

-- An item is a bearer token.
function kinds.post_as(path, content_type, body)
  return function(item)
    return wrk.format("POST", path, { ["Content-Type"] = content_type, Authorization = "Bearer " .. item }, body)
  end
end

-- An item is a refresh token, which its successor replaces.
function kinds.refresh(path, content_type, form, field)
  local headers, pattern = { ["Content-Type"] = content_type }, '"' .. field .. '": ?"(.-)"'
  return function(item) return wrk.format("POST", path, headers, form:format(item)) end, function(body)
    local successor = body:match(pattern)
    if not successor or successor == items[turn] then failure = failure or "no new refresh token: " .. body end
    items[turn] = successor or items[turn]
  end
end

-- An item is a device's id and its secret key.
function kinds.device()
  assert(sodium.sodium_init() >= 0)
  return function(item)
    local device, key = item:match("(%S+) (%S+)")
    if not nonce then return wrk.format("POST", "/v1/challenges", JSON, ('{"device":"%s"}'):format(device)) end
    local proof = ('{"device":"%s","statement":"%s"}'):format(device, statement(nonce, key))
    return wrk.format("POST", "/v1/sign-in/device", JSON, proof)
  end, function(body)
    nonce = not nonce and body:match('"nonce":"(.-)"')
    return nonce
  end
end

local function sha256(bytes)
  sodium.crypto_hash_sha256(buffer, bytes, #bytes)
  return ffi.string(buffer, 32)
end

-- An item is a passkey's id, its user handle, and its P-256 key in DER and hex. The token is the form's.
function kinds.passkey(token)
  local crypto, keys, size = ffi.load("libcrypto.so.3"), {}, ffi.new("unsigned[1]")
  local headers = { ["Content-Type"] = "application/x-www-form-urlencoded", Cookie = "biod-form=" .. token }
  local data = sha256("localhost") .. "\5\0\0\0\0"
  for _, item in ipairs(items) do
    local hex = item:match("%S+$")
    sodium.sodium_hex2bin(buffer, 1024, hex, #hex, nil, nil, nil)
    keys[item] = crypto.d2i_ECPrivateKey(nil, ffi.new("const char *[1]", { buffer }), #hex / 2)
  end
  return function(item)
    if not nonce then return wrk.format("POST", "/sign-in/passkey/challenge", headers, "csrf=" .. token) end
    local id, holder = item:match("(%S+) (%S+)")
    local client = ('{"type":"webauthn.get","challenge":"%s","origin":"http://localhost:%s"}'):format(nonce, wrk.port)
    crypto.ECDSA_sign(0, sha256(data .. sha256(client)), 32, buffer, size, keys[item])
    local signature = base64(ffi.string(buffer, size[0]))
    local form = "csrf=%s&id=%s&userHandle=%s&clientDataJSON=%s&authenticatorData=%s&signature=%s"
    return wrk.format("POST", "/sign-in/passkey", headers,
      form:format(token, id, holder, base64(client), base64(data), signature))
  end, function(body)
    nonce = not nonce and body:match('"challenge":"(.-)"')
    return nonce
  end
end

local threads, ask, hear = {}, nil, nil

function setup(thread)
  thread:set("number", #threads)
  table.insert(threads, thread)
end

function init(arguments)
  local line_number = 0
  for line in io.lines(arguments[1]) do
    if line_number % tonumber(arguments[2]) == number then table.insert(items, line) end
    line_number = line_number + 1
  end
  expected_status, expected_text = tonumber(arguments[4]), arguments[5]
  ask, hear = kinds[arguments[3]](unpack(arguments, 6))
end

function request()
  -- With no answer to wait for, one thread can serve many connections.
  if not hear then turn = turn % #items + 1 end
  if not nonce then began = milliseconds() end
  return ask(items[turn])
end

function response(status, _, body)
  if hear and hear(body) then return end
  if status ~= expected_status or not body:find(expected_text, 1, true) then
    failure = failure or status .. " " .. body
  end
  completed = completed + 1
  if completed <= 100000 then times[completed] = milliseconds() - began end
  if hear then turn = turn % #items + 1 end
end

function done(summary)
  local errors, count = summary.errors, 0
  local broken = errors.connect + errors.read + errors.write + errors.timeout
  if broken > 0 then print("failure " .. broken .. " socket errors") end
  for _, thread in ipairs(threads) do
    count = count + thread:get("completed")
    if thread:get("failure") then print("failure " .. thread:get("failure"):gsub("\n", " ")) end
    print("times " .. table.concat(thread:get("times"), " "))
    -- The end of the run cut off one exchange, whose token may be spent.
    for index, item in ipairs(thread:get("items")) do
      if index ~= thread:get("turn") and not item:find("\n") then print("item " .. item) end
    end
  end
  print("rate " .. count / summary.duration * 1e6)
end
