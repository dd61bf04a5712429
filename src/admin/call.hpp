#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>

#include "admin/json.hpp"
#include "http/message.hpp"
#include "wire/simple_server.hpp"

namespace onceguard::admin {

// One request to the admin listener. A handler may throw BadField until it has answered or handed
// `respond` on.
struct Call {
  const http::RequestView& request;
  // The record id in the path, if the address has one.
  std::string id;
  wire::SimpleServer::Respond respond;
};

class Query {
 public:
  // Throws BadField for another parameter, so that a mistyped condition is not just left out.
  Query(std::string_view target, std::initializer_list<std::string_view> known_names);

  // Empty if absent.
  std::string text(std::string_view name) const;
  bool flag(std::string_view name) const;

 private:
  std::map<std::string, std::string, std::less<>> values_;
};

http::Answer make_answer(int status, std::string_view content_type, std::string body);
http::Answer json_answer(int status, std::string body);

// RFC 9457. `more` holds any further members.
http::Answer problem(int status, std::string_view code, std::string_view detail,
                     JsonObject more = {});

}  // namespace onceguard::admin
