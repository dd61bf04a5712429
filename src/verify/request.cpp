#include "verify/request.hpp"

#include <algorithm>
#include <stdexcept>

#include "base/crypto.hpp"
#include "base/text.hpp"
#include "formats/form.hpp"
#include "identity/parsed_request.hpp"
#include "observe/names.hpp"
#include "verify/leaves.hpp"

namespace onceguard::verify {
namespace {

using formats::Source;

constexpr std::string_view key_mark = "{{key}}";
constexpr std::string_view unique_mark = "{{unique}}";
constexpr std::string_view own_parameter = "onceguard_verify";

// Calls `use` with the request as the gateway would read it.
template <class Use>
auto read(const Request& request, const Use& use) {
  static const policy::Rules rules;
  static const policy::Route route;
  std::vector<http::Header> headers;
  headers.reserve(request.headers.size());
  for (const auto& [name, value] : request.headers) headers.push_back({name, value});
  const http::RequestView view{request.method, request.target, headers, request.body};
  identity::ParsedRequest parsed{rules, route, view};
  return use(parsed);
}

std::string value_of(const Request& request, const Source& source) {
  return read(request, [&](identity::ParsedRequest& parsed) { return parsed.find(source).text; });
}

std::vector<std::string*> texts_of(Request& request) {
  std::vector<std::string*> texts{&request.body, &request.target};
  for (Header& header : request.headers) texts.push_back(&header.second);
  return texts;
}

// Edits the text in place, so that all else stays as it was saved. False if the old value does not
// stand there plainly.
bool replace_value(Request& request, const Source& source, std::string_view value) {
  constexpr int most_tries = 200;
  const std::string old = value_of(request, source);
  int tries = 0;
  for (std::string* text : texts_of(request)) {
    for (auto at = text->find(old); !old.empty() && at != text->npos && ++tries <= most_tries;
         at = text->find(old, at + 1)) {
      text->replace(at, old.size(), value);
      if (value_of(request, source) == value) return true;
      text->replace(at, value.size(), old);
    }
  }
  return false;
}

bool replace_mark(Request& request, std::string_view mark, std::string_view value) {
  bool was_found = false;
  for (std::string* text : texts_of(request)) was_found |= replace_all(*text, mark, value);
  return was_found;
}

std::string new_uuid() {
  std::string text = to_hex(bytes_of(random_digest()));
  text[12] = '4';
  text[16] = '8';
  for (const std::size_t at : {20, 16, 12, 8}) text.insert(at, "-");
  return text;
}

bool is_number(std::string_view text) {
  return text.find_first_not_of("0123456789") == text.npos;
}

// A service may check the form of its order numbers, so a number stays a number.
std::string new_value_like(const Source& source, std::string_view old) {
  constexpr std::size_t size_of_uuid = 36;
  constexpr std::size_t least_digits = 9;
  if (source.kind == Source::Kind::header || old.size() == size_of_uuid) return new_uuid();
  const std::string_view start = old.substr(0, old.find_last_not_of("0123456789") + 1);
  const Digest random = random_digest();
  std::string value = concat({start, "1"});
  const std::size_t digits = std::clamp(old.size() - start.size(), least_digits, random.size());
  for (const char byte : std::span{random}.first(digits - 1))
    value += static_cast<char>('0' + static_cast<unsigned char>(byte) % 10);
  return value;
}

std::string changed(std::string value) {
  char& last = value.back();
  last = static_cast<char>(last == '9' || to_lower(last) == 'z' ? last - 1 : last + 1);
  return value;
}

struct Field {
  Source source;
  std::string name;
  std::string value;
};

std::vector<Field> fields_of(identity::ParsedRequest& parsed) {
  using Type = identity::BodyType::Kind;
  std::vector<Field> fields;
  const auto add = [&](Source::Kind kind, std::string_view name, std::string_view value) {
    fields.push_back({{kind, std::string{name}}, std::string{name}, std::string{value}});
  };
  const auto add_encoded = [&](Source::Kind kind, std::string_view encoded) {
    const formats::SortedFields sorted{encoded};
    for (const auto& field : sorted) add(kind, sorted.name_of(field), sorted.value_of(field));
  };
  const std::string_view body = parsed.request().body;
  const Type type = parsed.body_type().kind;
  if (type == Type::form) add_encoded(Source::Kind::form, body);
  if (type == Type::multipart) {
    for (const formats::Part& part : parsed.multipart(body).parts)
      add(Source::Kind::form, part.name, part.file_name ? "" : part.bytes);
  }
  for (Leaf& leaf : leaves_of(body)) {
    if (!leaf.steps.empty())
      fields.push_back(
          {{Source::Kind::json, leaf.pointer, leaf.steps}, leaf.steps.back(), leaf.text});
  }
  add_encoded(Source::Kind::query, parsed.query());
  return fields;
}

// A changed id could be someone else's, and a changed token would only be refused.
bool is_plain_content(const Field& field) {
  constexpr std::size_t longest = 19;
  const char last = field.value.empty() ? ' ' : to_lower(field.value.back());
  return ((last >= '0' && last <= '9') || (last >= 'a' && last <= 'z')) &&
         field.value.size() <= longest && !observe::names_an_id(field.name) &&
         observe::role_of_field({}, field.name, field.value) == observe::FieldRole::content;
}

}  // namespace

bool Request::has(const Header& header) const {
  return std::ranges::any_of(headers, [&](const Header& own) {
    return iequals(own.first, header.first) && own.second == header.second;
  });
}

void Request::set(const Header& header) {
  std::erase_if(headers, [&](const Header& old) { return iequals(old.first, header.first); });
  headers.push_back(header);
}

Pattern::Pattern(Request saved, const std::optional<Source>& key) : saved_(std::move(saved)) {
  Request scratch = saved_;
  has_key_mark_ = replace_mark(scratch, key_mark, {});
  has_unique_mark_ = replace_mark(scratch, unique_mark, {});
  if (key) keys_.push_back(*key);
  for (const auto& [name, value] : saved_.headers) {
    if (observe::is_key_header(name) || observe::is_event_header(name))
      keys_.push_back({Source::Kind::header, name});
  }
  std::vector<Field> fields = read(saved_, fields_of);
  for (const Field& field : fields) {
    if (observe::role_of_field({}, field.name, field.value) == observe::FieldRole::key)
      keys_.push_back(field.source);
  }
  for (const Source& source : keys_) {
    scratch = saved_;
    if (!replace_value(scratch, source, new_value_like(source, value_of(saved_, source)))) {
      throw std::invalid_argument(concat({title(), " has no plain value for ", to_string(source),
                                          "; write {{key}} where the key belongs"}));
    }
  }

  std::stable_partition(fields.begin(), fields.end(),
                        [](const Field& field) { return is_number(field.value); });
  const auto found = std::ranges::find_if(fields, [&](const Field& field) {
    if (!is_plain_content(field) || std::ranges::count(keys_, field.source) > 0) return false;
    scratch = saved_;
    return replace_value(scratch, field.source, changed(field.value));
  });
  if (found != fields.end()) changeable_ = found->source;
}

std::string Pattern::title() const {
  return concat({saved_.method, " ", http::split_target(saved_.target).path});
}

std::string Pattern::novelty() const {
  std::string places = has_key_mark_ ? std::string{key_mark} : "";
  for (const Source& source : keys_)
    append(places, {places.empty() ? "" : ", ", to_string(source)});
  if (has_key()) return concat({"a new key in ", places});
  return has_unique_mark_ ? concat({"no key, and a new ", unique_mark})
                          : concat({"no key, and a new query field ", own_parameter});
}

Fresh Pattern::fresh() const {
  Fresh made{saved_};
  Request& request = made.request;
  for (const Source& source : keys_) {
    const std::string old = value_of(request, source);
    // It gets the same value as the other places of that mark.
    if (old.find(key_mark) != std::string::npos) continue;
    made.new_values.push_back(new_value_like(source, old));
    replace_value(request, source, made.new_values.back());
  }
  for (const std::string_view mark : {key_mark, unique_mark}) {
    if (std::string value = new_uuid(); replace_mark(request, mark, value))
      made.new_values.push_back(std::move(value));
  }
  if (made.new_values.empty()) {
    const bool has_query = request.target.find('?') != std::string::npos;
    append(request.target,
           {has_query ? "&" : "?", own_parameter, "=", made.new_values.emplace_back(new_uuid())});
  }
  return made;
}

void Pattern::add_cookie(std::string_view cookie) {
  std::string all{cookie};
  for (const auto& [name, value] : saved_.headers) {
    if (iequals(name, "Cookie")) append(all, {"; ", value});
  }
  saved_.set({"Cookie", all});
}

Request Pattern::with_other_content(Request request) const {
  if (changeable_) replace_value(request, *changeable_, changed(value_of(saved_, *changeable_)));
  return request;
}

}  // namespace onceguard::verify
