-- For wrk. Arguments: the traffic, a body with KEY in place of its order number, and the pause
-- between two requests of a connection in milliseconds. One request in ten is a repeat.
local traffic, before, after, ending, previous
local issued = 0

local function word(number)
  local letters = ""
  for _ = 1, 4 do
    letters = letters .. ("bdklmnpt"):sub(number % 8 + 1, number % 8 + 1) .. "a"
    number = math.floor(number / 8)
  end
  return letters
end

local words = {}
for number = 0, 4095 do words[number] = word(number) end

function init(arguments)
  traffic = arguments[1]
  before, after = assert(io.open(arguments[2], "rb")):read("*a"):match("^(.-)KEY(.*)$")
  ending = #after > 1000 and "/large" or "/small"
  issued = os.time() % 1000 * 1000000
  if arguments[3] ~= "0" then delay = function() return tonumber(arguments[3]) end end
end

function request()
  issued = issued + 1
  if issued % 10 == 0 and previous then return previous end
  local path = "/small/" .. words[issued % 300] .. "/" .. issued .. ending
  local headers = {["Content-Type"] = "application/json", Authorization = "Bearer " .. issued % 50000}
  if traffic == "keyed" then headers["Idempotency-Key"] = tostring(issued) end
  if traffic == "hostile" then
    -- Ever new endpoints, clients and credentials.
    path = "/" .. words[issued % 4096] .. "/" .. words[math.floor(issued / 4096) % 4096] .. ending
    headers["User-Agent"] = words[issued % 4093]
    headers.Cookie = words[issued % 4091] .. "=0123456789abcdef"
  end
  previous = wrk.format("POST", path, headers, before .. issued .. after)
  return previous
end

function done(summary)
  io.write(summary.requests, "\n")
end
