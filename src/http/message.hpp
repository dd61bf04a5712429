#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// HTTP messages as any framework can present them: no sockets and no framing.
namespace onceguard::http {

struct Header {
  std::string_view name;
  std::string_view value;
};

// In the order received, repeated names included.
using Headers = std::span<const Header>;

struct RequestView {
  std::string_view method;
  // The path and query as they were sent, still escaped.
  std::string_view target;
  Headers headers;
  std::string_view body;
  // The IP address at the other end of the connection.
  std::string_view peer_address;
};

struct AnswerView {
  int status = 0;
  Headers headers;
  std::string_view body;
  Headers trailers;
};

// An answer that owns its text. Whoever sends it adds Content-Length.
struct Answer {
  int status = 0;
  std::vector<std::pair<std::string, std::string>> headers;
  std::string body;
  std::vector<std::pair<std::string, std::string>> trailers;
};

// The first header of that name, in any letter case.
std::optional<std::string_view> find_header(Headers headers, std::string_view name);

// Whether any header of that name has the token in its comma-separated list, in any letter case.
bool has_token(Headers headers, std::string_view name, std::string_view token);

// Picks out the headers of one message that describe its connection or its framing, Content-Length
// included. They are neither forwarded nor stored.
class HopByHop {
 public:
  explicit HopByHop(Headers headers);

  bool contains(std::string_view name) const;

 private:
  // What Connection lists, in lower case and sorted.
  std::vector<std::string> named_;
};

// False if the header would break the framing of a message.
bool can_be_sent(const Header& header);

// Onceguard-*: only onceguard may set these.
bool is_reserved_header(std::string_view name);

inline constexpr std::string_view outcome_header = "Onceguard-Outcome";

// The header in which a service states the effect of its work. Clients never see it.
inline constexpr std::string_view effect_header = "Onceguard-Effect";

}  // namespace onceguard::http
