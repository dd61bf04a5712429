#include "observe/advice.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "formats/json_writer.hpp"
#include "observe/path_template.hpp"

namespace onceguard::observe {
namespace {

std::string counted(Count count, std::string_view noun) {
  return concat({std::to_string(count), " ", noun, count == 1 ? "" : "s"});
}

std::string joined(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) append(text, {text.empty() ? "" : ", ", word});
  return text;
}

std::string rough_gap(Duration gap) {
  const bool is_short = gap < std::chrono::seconds{1};
  return format_duration(is_short ? gap : std::chrono::ceil<std::chrono::seconds>(gap));
}

class Adviser {
 public:
  explicit Adviser(const Endpoint& endpoint)
      : name_(endpoint.name),
        counts_(endpoint.counts),
        made_{name_.service, name_.method, with_named_values(name_.path),
              !name_.operation.empty()} {}

  Suggestion advise() && {
    note_repeats();
    note_answers();
    note_senders();
    note_fields();
    note_path();
    if (counts_.protocol == Protocol::mcp) {
      add_tool_route();
    } else {
      add_routes();
    }
    return std::move(made_);
  }

 private:
  void note(std::initializer_list<std::string_view> pieces) {
    made_.notes.push_back(concat(pieces));
  }

  void note_repeats() {
    std::string line = concat({title_of(name_), ": ", counted(counts_.repeats, "repeat"), " in ",
                               counted(counts_.compared, "request")});
    if (counts_.compared < counts_.requests)
      append(line, {" (a sample of ", std::to_string(counts_.requests), ")"});
    if (counts_.repeats > 0) {
      append(line, {", half of them within ", rough_gap(counts_.gaps.median()), " and all within ",
                    rough_gap(counts_.gaps.longest())});
    }
    note({line, "."});
  }

  void note_answers() {
    if (!counts_.route.empty()) {
      note({"The route ", formats::json_string(counts_.route), " takes it now, and stopped ",
            std::to_string(counts_.stopped), "."});
    }
    if (counts_.refused > 0) note({"The service refused ", std::to_string(counts_.refused), "."});
    if (counts_.after_failure > 0)
      note({std::to_string(counts_.after_failure), " followed a failed request."});
    if (counts_.answered_alike > 0 && counts_.answers_differ) {
      note({"The service gave ", std::to_string(counts_.answered_alike),
            " the first answer again, so it may guard them itself."});
    }
  }

  void note_senders() {
    std::vector<std::string> keyless;
    for (const auto& [client, sent] : counts_.clients) {
      if (sent.with_key < sent.requests) keyless.push_back(client);
    }
    for (const auto& [source, count] : counts_.keys)
      note({counted(count, "request"), " had a key in ", source, "."});
    if (!counts_.keys.empty() && !keyless.empty())
      note({"These clients do not always send a key: ", joined(keyless), "."});
    if (counts_.key_reused > 0) {
      note({counted(counts_.key_reused, "request"),
            " reused a key for other content, which `replay` refuses."});
    }
    std::vector<std::string> credentials;
    for (const auto& [source, count] : counts_.credentials) credentials.push_back(source);
    if (!credentials.empty()) note({"The credential is in ", joined(credentials), "."});
    if (counts_.without_credential > 0 && counts_.events == 0) {
      note({counted(counts_.without_credential, "request"),
            " had no credential. Such callers are told apart by their address."});
    }
  }

  void note_fields() {
    for (const auto& [source, field] : counts_.fields) {
      if (counts_.can_ignore(field)) {
        note({source, " was new in ", counted(field.changed, "repeat"), ", so it is ignored."});
      } else if (field.changed + field.unclear > 0) {
        note({"Cannot tell whether ", source,
              " tells two orders apart, so it is left in. It was new in ",
              counted(field.changed + field.unclear, "request"), " with the same content."});
      }
    }
  }

  void note_path() {
    if (const std::string_view word = likely_value_in(name_.path); !word.empty())
      note({"If \"", word, "\" in the path is a value, write {name} in its place."});
  }

  SuggestedRoute& add_route(std::string_view mode) {
    SuggestedRoute& route = made_.add_route(mode);
    if (mode != "webhook") route.set("ignore", counts_.varying());
    if (counts_.protocol == Protocol::graphql) route.only_when("graphql:operation", "mutation");
    if (counts_.protocol == Protocol::json_rpc) {
      route.set("profile", "jsonrpc");
      if (!name_.operation.empty()) route.only_when("json:/method", name_.operation);
    }
    // Routes of one name share their keys.
    if (made_.routes.size() > 1 || !name_.operation.empty())
      route.set("name", concat({title_of(name_), " ", std::to_string(made_.routes.size())}));
    return route;
  }

  void add_tool_route() {
    made_.add_route("mcp")
        .set("tools", std::vector{name_.operation})
        .set("ignore", counts_.varying());
    doubt_reads(name_.operation);
  }

  void add_routes() {
    const bool has_keyless_repeats = counts_.repeats > counts_.same_key ||
                                     (counts_.unclear > 0 && counts_.with_key() < counts_.compared);
    for (const auto& [source, count] : counts_.keys)
      add_route_for_key(source, /*is_alone=*/count == counts_.compared);
    if (has_keyless_repeats) add_route_for_content();
    if (counts_.keys.empty()) doubt_reads(name_.operation.empty() ? name_.path : name_.operation);
  }

  void add_route_for_key(std::string_view source, bool is_alone) {
    std::string_view name = source;
    const bool is_header = take_until(name, ':') == "header";
    SuggestedRoute& route = add_route(is_header && is_event_header(name) ? "webhook" : "replay");
    if (name != "Idempotency-Key" || !is_header) route.set("key", source);
    if (is_alone) return;
    is_header ? route.set("if_header", name) : route.only_when(source);
  }

  void add_route_for_content() {
    const bool is_form = counts_.page_loads * 2 > counts_.compared;
    SuggestedRoute& route = add_route(is_form ? "form" : "debounce");
    if (is_form) return;
    if (counts_.late * 20 > counts_.repeats) route.set("window", format_duration(longest_pause));
    // Clients that get a good answer to a repeat today must not begin to get a refusal.
    if (counts_.answers_differ && counts_.answered_alike * 2 > counts_.repeats)
      route.set("on_duplicate", "replay").set("wait", "10s");
    if (counts_.is_steady())
      note({"Most repeats came in long runs. If a client polls here, leave this route out."});
    if (name_.method != "POST")
      note({"A client that undoes this and does it again within the window is stopped too."});
  }

  void doubt_reads(std::string_view name) {
    made_.is_in_doubt = name_.method == "POST" && sounds_like_a_read(name);
    if (made_.is_in_doubt) note({"By its name it only reads. Use this route if it writes."});
  }

  const Name& name_;
  const Counts& counts_;
  Suggestion made_;
};

}  // namespace

std::string title_of(const Name& name) {
  return concat({name.method, " ", with_named_values(name.path), name.operation.empty() ? "" : " ",
                 name.operation});
}

std::optional<Suggestion> suggest_for(const Endpoint& endpoint) {
  const Counts& counts = endpoint.counts;
  const bool is_unnamed_tool = counts.protocol == Protocol::mcp && endpoint.name.operation.empty();
  if (is_unnamed_tool || (counts.repeats + counts.unclear == 0 && counts.keys.empty()))
    return std::nullopt;
  return Adviser{endpoint}.advise();
}

Proposal propose(const Report& report) {
  Proposal proposal;
  for (const Endpoint& endpoint : report.endpoints) {
    if (auto suggestion = suggest_for(endpoint)) proposal.guarded.push_back(std::move(*suggestion));
  }
  return proposal;
}

}  // namespace onceguard::observe
