#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/crypto.hpp"
#include "formats/coding.hpp"
#include "http/message.hpp"

// An answer as a record's result. docs/internals/identity-format.md gives the bytes.
namespace onceguard::guard {

// What a stored answer's cookies are encrypted with. Without a secret, none is stored or restored.
struct CookieKey {
  std::optional<Digest> secret;
  std::string_view record_id;
};

// Appends the status, the end-to-end headers and trailers, and the body. `accepted` is what the
// request that got this answer accepted.
void append_stored_answer(std::string& out, const http::AnswerView& answer,
                          formats::Codings accepted, const CookieKey& cookie_key = {});

// The answer for a retry that accepts these codings. Empty if the bytes are damaged or of another
// version. With `uncopied_body`, a body that stays as it is is pointed to, and left out of the
// answer.
std::optional<http::Answer> restore_answer(std::string_view stored, formats::Codings accepted,
                                           std::size_t largest_inflated,
                                           const CookieKey& cookie_key = {},
                                           std::string_view* uncopied_body = nullptr);

// Whether restore_answer() would have to inflate the body.
bool must_inflate(std::string_view stored, formats::Codings accepted);

// The headers of an answer that owns them.
std::vector<http::Header> views_of(const std::vector<std::pair<std::string, std::string>>& fields);

// Gives the answer another body, which is not compressed, and drops what described the former one.
void replace_body(http::Answer& answer, std::string body);

}  // namespace onceguard::guard
