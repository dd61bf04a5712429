#include "stores/backend.hpp"

#include <future>
#include <map>

#include "base/text.hpp"
#include "stores/memory/memory_store.hpp"

namespace onceguard::stores {
namespace {

std::map<std::string, Driver>& drivers() {
  static std::map<std::string, Driver> known{{"memory", memory_driver}};
  return known;
}

Driver driver_for(std::string_view url) {
  const auto found = drivers().find(to_lower(url.substr(0, url.find_first_of(":?"))));
  if (found != drivers().end()) return found->second;
  std::string schemes;
  for (const auto& [scheme, driver] : drivers()) append(schemes, {" ", scheme});
  throw OpenError(
      concat({"unknown kind of store; write a URL such as sqlite:FILE or redis://HOST. This "
              "program was linked with:",
              schemes}));
}

}  // namespace

bool register_driver(std::string_view scheme, Driver driver) {
  drivers().emplace(scheme, driver);
  return true;
}

bool has_driver(std::string_view scheme) {
  return drivers().contains(std::string{scheme});
}

void check_url(std::string_view url) {
  driver_for(url)(url);
}

std::unique_ptr<Backend> open_backend(std::string_view url) {
  return driver_for(url)(url)();
}

std::vector<core::Reply> run_all(core::Store& store, const std::vector<core::Command>& commands) {
  const auto promises = std::make_shared<std::vector<std::promise<core::Reply>>>(commands.size());
  std::vector<core::Reply> replies(commands.size());
  for (std::size_t at = 0; at < commands.size(); ++at)
    store.submit(commands[at], [promises, at](core::Reply reply) {
      (*promises)[at].set_value(std::move(reply));
    });
  for (std::size_t at = 0; at < commands.size(); ++at)
    replies[at] = (*promises)[at].get_future().get();
  return replies;
}

std::string escape_path(std::string_view path) {
  std::string escaped;
  for (const char& c : path)
    escaped += c == '%' ? "%25" : c == '?' ? "%3F" : std::string_view{&c, 1};
  return escaped;
}

std::string printable_url(std::string_view url) {
  std::string printable;
  const auto slashes = url.find("://");
  const auto at = url.rfind('@');
  if (slashes != std::string_view::npos && at != std::string_view::npos && slashes < at) {
    printable = url.substr(0, slashes + 3);
    url.remove_prefix(at + 1);
  }
  return printable.append(url.substr(0, url.find('?')));
}

}  // namespace onceguard::stores
