#include "guard/stored_answer.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "base/cipher.hpp"
#include "base/text.hpp"
#include "base/varint.hpp"
#include "formats/grpc.hpp"
#include "formats/mcp.hpp"

namespace onceguard::guard {
namespace {

constexpr char version = 1;
// Encrypted cookies, and then an answer of version 1.
constexpr char version_with_cookies = 2;
// Trailers, and then an answer of version 1 or 2.
constexpr char version_with_trailers = 3;

bool is_for_first_caller_only(std::string_view name) {
  return iequals(name, "Set-Cookie") || iequals(name, "Set-Cookie2") ||
         iequals(name, formats::mcp_session_header) || iequals(name, "Idempotent-Replayed") ||
         http::is_reserved_header(name);
}

bool describes_coded_bytes(std::string_view name) {
  constexpr std::array<std::string_view, 6> names{"Content-Encoding", "grpc-encoding",
                                                  "Content-MD5",      "Content-Digest",
                                                  "Repr-Digest",      "Digest"};
  return std::any_of(names.begin(), names.end(),
                     [name](std::string_view other) { return iequals(name, other); });
}

// The list ends with an empty name.
void append_headers(std::string& out, http::Headers headers) {
  const http::HopByHop hop_by_hop{headers};
  for (const http::Header& header : headers) {
    if (hop_by_hop.contains(header.name) || is_for_first_caller_only(header.name) ||
        !http::can_be_sent(header)) {
      continue;
    }
    append_sized(out, header.name);
    append_sized(out, header.value);
  }
  append_sized(out, {});
}

std::optional<std::vector<http::Header>> take_headers(std::string_view& bytes) {
  std::vector<http::Header> headers;
  for (;;) {
    const auto name = take_sized(bytes);
    if (name && name->empty()) return headers;
    const auto value = take_sized(bytes);
    if (!name || !value || !http::can_be_sent({*name, *value})) return std::nullopt;
    // Earlier releases stored it.
    if (!iequals(*name, formats::mcp_session_header)) headers.push_back({*name, *value});
  }
}

struct Parsed {
  std::string_view cookies;
  int status = 0;
  std::uint64_t first_accepted = 0;
  std::vector<http::Header> headers;
  std::string_view body;
  std::vector<http::Header> trailers;

  // A retry that asks as the first request did gets the very same bytes. A range of coded bytes
  // cannot be decoded.
  bool must_inflate_for(formats::Codings accepted) const {
    return accepted != first_accepted && status != 206 &&
           ((formats::applied_codings(headers) | formats::applied_grpc_coding(headers)) &
            ~accepted) != 0;
  }

  std::optional<std::string> inflated(std::size_t largest) const {
    return formats::is_grpc(headers) ? formats::inflate_grpc_body(headers, body, largest)
                                     : formats::decode_body(headers, body, largest).body;
  }
};

std::optional<Parsed> parse(std::string_view stored) {
  std::optional<std::vector<http::Header>> trailers{std::in_place};
  if (stored.starts_with(version_with_trailers)) {
    stored.remove_prefix(1);
    trailers = take_headers(stored);
  }
  std::optional<std::string_view> cookies = "";
  if (stored.starts_with(version_with_cookies)) {
    stored.remove_prefix(1);
    cookies = take_sized(stored);
  }
  if (!trailers || !cookies || !stored.starts_with(version)) return std::nullopt;
  stored.remove_prefix(1);
  const auto status = take_varint(stored);
  const auto first_accepted = take_varint(stored);
  auto headers = take_headers(stored);
  if (!status || *status < 200 || *status > 999 || !first_accepted || !headers) return std::nullopt;
  return Parsed{*cookies, static_cast<int>(*status), *first_accepted, std::move(*headers),
                stored,   std::move(*trailers)};
}

void append_cookies(std::string& out, http::Headers headers, const CookieKey& key) {
  if (!key.secret) return;
  std::string cookies;
  for (const http::Header& header : headers) {
    if (!iequals(header.name, "Set-Cookie") || !http::can_be_sent(header)) continue;
    append_sized(cookies, header.value);
  }
  if (cookies.empty()) return;
  append_sized(out += version_with_cookies, encrypt(bytes_of(*key.secret), key.record_id, cookies));
}

// A retry with another credential cannot decrypt the cookies, and is replayed without them.
void restore_cookies(http::Answer& answer, std::string_view encrypted, const CookieKey& key) {
  if (!key.secret || encrypted.empty()) return;
  const std::string cookies = decrypt(bytes_of(*key.secret), key.record_id, encrypted).value_or("");
  std::string_view rest = cookies;
  while (const auto cookie = take_sized(rest)) answer.headers.emplace_back("Set-Cookie", *cookie);
}

}  // namespace

void append_stored_answer(std::string& out, const http::AnswerView& answer,
                          formats::Codings accepted, const CookieKey& cookie_key) {
  if (!answer.trailers.empty()) append_headers(out += version_with_trailers, answer.trailers);
  append_cookies(out, answer.headers, cookie_key);
  out += version;
  append_varint(out, static_cast<std::uint64_t>(answer.status));
  append_varint(out, accepted);
  append_headers(out, answer.headers);
  out += answer.body;
}

bool must_inflate(std::string_view stored, formats::Codings accepted) {
  const std::optional<Parsed> parsed = parse(stored);
  return parsed && parsed->must_inflate_for(accepted);
}

std::optional<http::Answer> restore_answer(std::string_view stored, formats::Codings accepted,
                                           std::size_t largest_inflated,
                                           const CookieKey& cookie_key,
                                           std::string_view* uncopied_body) {
  const std::optional<Parsed> parsed = parse(stored);
  if (!parsed) return std::nullopt;
  http::Answer answer{parsed->status};
  for (const auto& [name, value] : parsed->headers) answer.headers.emplace_back(name, value);
  for (const auto& [name, value] : parsed->trailers) answer.trailers.emplace_back(name, value);
  if (auto inflated =
          parsed->must_inflate_for(accepted) ? parsed->inflated(largest_inflated) : std::nullopt) {
    replace_body(answer, std::move(*inflated));
  } else if (uncopied_body != nullptr) {
    *uncopied_body = parsed->body;
  } else {
    answer.body = parsed->body;
  }
  restore_cookies(answer, parsed->cookies, cookie_key);
  return answer;
}

std::vector<http::Header> views_of(const std::vector<std::pair<std::string, std::string>>& fields) {
  std::vector<http::Header> views;
  views.reserve(fields.size());
  for (const auto& [name, value] : fields) views.push_back({name, value});
  return views;
}

void replace_body(http::Answer& answer, std::string body) {
  std::erase_if(answer.headers, [](const auto& one) { return describes_coded_bytes(one.first); });
  for (auto& [name, value] : answer.headers) {
    // A strong tag promises the same bytes.
    if (iequals(name, "ETag") && !value.starts_with("W/")) value.insert(0, "W/");
  }
  answer.body = std::move(body);
}

}  // namespace onceguard::guard
