// Every route setting, declared once. RouteSpec, Route, the config reader, inheritance, the bounds
// checks and docs/reference/route-settings.md are all made from this list.
//
// ROUTE_SETTING(type, name, effect, text, further members of Declaration) gives Route a member of
// that name and type. A PARSED_ROUTE_SETTING has none: route_builder.cpp turns it into other forms.
#ifndef PARSED_ROUTE_SETTING
#define PARSED_ROUTE_SETTING ROUTE_SETTING
#endif

// Which requests the route takes.
PARSED_ROUTE_SETTING(std::string, match, behaviour,
    "The route takes requests with these methods and this path, as in `POST,PUT /orders/{id}`.",
    .default_text = "required", .inherited = never)
PARSED_ROUTE_SETTING(std::string, name, behaviour,
    "The name is part of each record id, so routes with the same name share their keys.",
    .default_text = "made from `match`", .inherited = never)
ROUTE_SETTING(Mode, mode, behaviour,
    "The [mode](modes.md) says what kind of duplicate to stop, and sets the defaults to suit it.",
    .choices = {"debounce", "replay", "business", "token", "form", "webhook", "mcp"},
    .default_text = "required")
ROUTE_SETTING(Words, if_header, behaviour,
    "The route takes only requests that have all of these headers.")
PARSED_ROUTE_SETTING(Conditions, when, behaviour,
    "The route takes only requests that meet all of these conditions. Others try the next route.")
ROUTE_SETTING(Words, tools, behaviour,
    "An [`mcp`](mcp.md) route takes only calls of these tools. In a name, `*` stands for any text.",
    .default_text = "required in `mcp` mode", .inherited = never)
PARSED_ROUTE_SETTING(bool, ignore_case, behaviour,
    "The path matches in any letter case. Turn this off if `/a` and `/A` need different routes.",
    .value = true)

// What makes two requests the same.
PARSED_ROUTE_SETTING(Words, key, behaviour,
    "Two requests are the same if they agree in all of these sources. `content` stands for the "
    "method, path, query and body. In `token` mode, this lists the places where the token may be.",
    .by_mode = {{debounce, {"content"}}, {replay, {"header:Idempotency-Key"}},
                {token, {"header:Submit-Token", "form:submit_token"}}, {form, {"content"}},
                {mcp, {"mcp:key"}}},
    .default_text = "required")
ROUTE_SETTING(bool, required, behaviour,
    "A request that lacks a source of its key is refused. If this is off, it passes unprotected.",
    .value = false, .by_mode = {{business, true}, {token, true}, {webhook, true}},
    .inherited = only_if_meant_for_webhooks)
PARSED_ROUTE_SETTING(Words, caller, behaviour,
    "Each [caller](callers.md) has keys of its own. `auto` tells callers apart by their "
    "credentials, a list of sources by those values, and `none` lets all callers share their keys.",
    .value = Words{"auto"}, .by_mode = {{business, {"none"}}, {webhook, {"none"}}},
    .inherited = not_by_webhooks)
PARSED_ROUTE_SETTING(bool, caller_required, behaviour,
    "A request gets 401 if it lacks a source of `caller`, or `auto` finds no credential or cookie.",
    .value = false)
PARSED_ROUTE_SETTING(Words, ignore, behaviour,
    "These `json:`, `form:`, `query:`, `path:` and `proto:` sources are left out when content is "
    "compared.")
ROUTE_SETTING(bool, compare_content, behaviour,
    "A request that repeats a key with different content is refused with `key_reused`.",
    .value = false, .by_mode = {{replay, true}, {mcp, true}},
    .inherited = only_if_meant_for_webhooks)
ROUTE_SETTING(bool, decode_body, behaviour,
    "A compressed body is decompressed before it is compared. If this is off, its bytes count.",
    .value = false)
PARSED_ROUTE_SETTING(GrpcSpec, grpc, behaviour,
    "With the `descriptors` of a [gRPC](grpc.md) service, `proto:` sources can name their fields, "
    "and messages are compared by their values.")

// How long things last.
PARSED_ROUTE_SETTING(Duration, window, behaviour,
    "Finished work is remembered for this long after it ends. A repeat after that runs again.",
    .value = default_window,
    .by_mode = {{debounce, 5s}, {token, 30min}, {form, 10s}, {webhook, default_webhook_window}},
    .least = core::shortest_term, .inherited = not_by_webhooks)
PARSED_ROUTE_SETTING(Duration, keyless_window, behaviour,
    "In `mcp` mode, a call without a key is remembered for this long, or for `window` if that is "
    "shorter.",
    .value = 5min, .least = core::shortest_term)
PARSED_ROUTE_SETTING(Duration, lease, tuning,
    "If a gateway dies during a request, the outcome counts as unknown after at most this long.",
    .value = default_lease, .least = core::shortest_term)
PARSED_ROUTE_SETTING(Duration, wait, behaviour,
    "A duplicate waits this long for the first request to finish, and then gets `in_flight`.",
    .value = 0s, .by_mode = {{form, 30s}, {mcp, 50s}})
ROUTE_SETTING(Duration, timeout, tuning,
    "The client gets 504 if the upstream has not answered within this time.",
    .value = 30s, .by_mode = {{mcp, 5min}}, .least = 1ms)
ROUTE_SETTING(Duration, linger, tuning,
    "After `timeout`, the gateway waits this much longer so that it can record a late answer.",
    .value = 5min)
PARSED_ROUTE_SETTING(Duration, hold_for, behaviour,
    "A key whose outcome is unknown is held for this long.",
    .default_text = "`window`, but at least 1h in `form` mode and for a tool call without a key, "
                    "and otherwise 24h except in `debounce` mode",
    .least = core::shortest_term, .inherited = only_if_meant_for_webhooks)

// What an answer says about the work.
PARSED_ROUTE_SETTING(Words, release_on, behaviour,
    "These statuses and classes mean that the work had no effect, so the key is free again. If you "
    "name 502, 503 or 504, they free the key even when a proxy sent them and the work may have run. "
    "The class `5xx` does not do that.",
    .value = Words{"4xx", "503"},
    .by_mode = {{debounce, {"4xx", "5xx"}}, {webhook, {"3xx", "4xx", "5xx"}}},
    .inherited = only_if_meant_for_webhooks)
PARSED_ROUTE_SETTING(Words, hold_on, behaviour,
    "These statuses and classes mean that the work may have run, so the key is held.")
PARSED_ROUTE_SETTING(ConditionSpec, success, behaviour,
    "A 2xx answer whose source has a value that does not meet this condition frees the key.",
    .inherited = only_if_meant_for_webhooks)
PARSED_ROUTE_SETTING(Conditions, failure, behaviour,
    "A 2xx or 3xx answer that meets any of these conditions frees the key.",
    .inherited = only_if_meant_for_webhooks)

// What later requests get.
ROUTE_SETTING(OnDuplicate, on_duplicate, behaviour,
    "`reject` refuses a duplicate and stores no answer. `replay` sends it the first answer again.",
    .choices = {"reject", "replay"}, .value = OnDuplicate::reject,
    .by_mode = {{replay, OnDuplicate::replay}, {form, OnDuplicate::replay},
                {webhook, OnDuplicate::replay}, {mcp, OnDuplicate::replay}},
    .inherited = only_if_meant_for_webhooks)
ROUTE_SETTING(bool, replay_cookies, behaviour,
    "A replay includes the `Set-Cookie` headers of the first answer.",
    .value = false, .by_mode = {{form, true}})
ROUTE_SETTING(core::OnUnknown, on_unknown, behaviour,
    "When the work [may have run](../recipes/unknown-outcomes.md), `hold` refuses retries, `retry` "
    "lets one of them run it again, and `ask` asks your service what happened.",
    .choices = {"hold", "retry", "ask"}, .value = core::OnUnknown::hold)
PARSED_ROUTE_SETTING(Ask, ask, behaviour,
    "`on_unknown: ask` sends its questions to `url`, with `token` as a bearer token. It waits "
    "`timeout` (5s) for each answer, and one gateway asks at most `rate` (50) times a second.")
PARSED_ROUTE_SETTING(core::Labels, labels, behaviour,
    "The values of up to 8 sources are stored with each record, so that operators can search by "
    "them, as in `{order: \"json:/order_no\"}`.")
ROUTE_SETTING(OnStoreDown, on_store_down, behaviour,
    "While the store is down, `reject` answers 503, `local` guards within this process only, and "
    "`allow` forwards unprotected. The last two add an `Onceguard-Degraded` header.",
    .choices = {"reject", "local", "allow"}, .value = OnStoreDown::reject)
ROUTE_SETTING(bool, enforce, behaviour,
    "Turn this off to try a route out. Every request is then forwarded at once, first requests are "
    "still recorded, and what would have been refused or replayed is logged and counted.",
    .value = true)

// Refusals and limits.
PARSED_ROUTE_SETTING(std::string, message, behaviour,
    "`duplicate` and `in_flight` refusals show this text. `{name}` picks one of the "
    "[translated messages](messages.md).",
    .value = "{duplicate}", .spelling = Spelling::text_or_braced_name)
ROUTE_SETTING(Profile, profile, behaviour,
    "Refusals are written in this [format](messages.md). For a format of your own, give "
    "`{status, content_type, body}`.",
    .choices = {"problem", "ruoyi", "stripe", "jsonrpc"}, .value = Profile::problem,
    .inherited = only_if_meant_for_webhooks)
PARSED_ROUTE_SETTING(std::string, error_page, behaviour,
    "Browsers get this [HTML template](messages.md) in place of a JSON refusal.",
    .default_text = "built in", .spelling = Spelling::file_name)
PARSED_ROUTE_SETTING(RateLimitSpec, rate_limit, behaviour,
    "Each caller may send `count` requests in each period of `per`, duplicates included. `by` says "
    "how callers are told apart. It takes the same values as `caller`, and is `auto` by default.")
ROUTE_SETTING(std::size_t, max_body, tuning,
    "A guarded request gets 413 if its body is larger than this, as sent or once decompressed.",
    .value = 16 << 20, .most = 1 << 30)
// The bound is half of what Redis takes in one value.
ROUTE_SETTING(std::size_t, max_result, tuning,
    "An answer with a larger body is delivered but not stored, so a retry gets `result_not_kept`.",
    .value = 1 << 20, .most = 256 << 20)

#undef ROUTE_SETTING
#undef PARSED_ROUTE_SETTING
