-- Sends the requests in one file in turn, and counts the answers that are not the one in another.
local requests, turn, expected, threads = {}, 0, nil, {}
wrong = 0

function setup(thread) table.insert(threads, thread) end

function init(args)
  for request in io.open(args[1]):read('*a'):gmatch('[^\f]+') do table.insert(requests, request) end
  expected = io.open(args[2]):read('*a')
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

function response(status, headers, body)
  if status ~= 200 or body ~= expected then wrong = wrong + 1 end
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.timeout + threads[1]:get('wrong')
  io.write(string.format('{"answers":%d,"failed":%d,"microseconds":%d,"p99":%d}\n',
    summary.requests, failed, summary.duration, latency:percentile(99)))
end
