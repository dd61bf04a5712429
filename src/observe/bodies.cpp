#include "observe/bodies.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "formats/form.hpp"
#include "formats/graphql.hpp"
#include "formats/grpc.hpp"
#include "formats/json.hpp"
#include "formats/mcp.hpp"
#include "formats/protobuf.hpp"

namespace onceguard::observe {
namespace {

constexpr std::size_t deepest_json = 32;

class JsonFields final : public formats::JsonVisitor {
 public:
  JsonFields(Content& content, Protocol protocol) : content_(content), protocol_(protocol) {}

  bool open(bool object) override {
    const Hash place = next_place();
    if (!is_envelope()) content_.add(place, object ? "{" : "[");
    // A field in an array is an item's, and a JSON pointer could not name it in every item.
    const bool can_be_named = object && depth_ < names_.size() && levels_[depth_].can_be_named;
    levels_[++depth_] = {place, 0, object, can_be_named};
    return true;
  }

  bool close() override {
    --depth_;
    return true;
  }

  bool name(std::string_view text) override {
    Level& level = levels_[depth_];
    level.member = combine(0, text);
    if (level.can_be_named) names_[depth_ - 1] = text;
    if (depth_ == 1) content_.add_to_shape(text);
    return true;
  }

  bool scalar(Scalar /*kind*/, std::string_view text) override {
    const Hash place = next_place();
    const FieldRole role = role_here(text);
    if (role != FieldRole::key && is_envelope()) return true;
    const auto names = std::span{names_}.first(role == FieldRole::content ? 0 : depth_);
    if (names.empty() || !std::ranges::all_of(names, is_word)) {
      content_.add(place, text);
      return true;
    }
    std::string source = "json:";
    for (const std::string& step : names) append(source, {"/", step});
    content_.mark(std::move(source), role, text);
    return true;
  }

 private:
  struct Level {
    Hash place = 0;
    // A hash of the member's name, or the element's index.
    Hash member = 0;
    bool is_object = false;
    bool can_be_named = true;
  };

  Hash next_place() {
    Level& level = levels_[depth_];
    return combine(level.place + 1, level.is_object ? level.member : ++level.member);
  }

  FieldRole role_here(std::string_view value) const {
    if (depth_ == 0 || !levels_[depth_].can_be_named) return FieldRole::content;
    const std::string_view parent = depth_ > 1 ? std::string_view{names_[depth_ - 2]} : "";
    return role_of_field(parent, names_[depth_ - 1], value);
  }

  // Whether the reader is in a part of an RPC message that is no content.
  bool is_envelope() const {
    if (protocol_ != Protocol::json_rpc && protocol_ != Protocol::mcp) return false;
    return (depth_ == 1 && names_[0] == "id") ||
           (depth_ >= 2 && names_[0] == "params" && names_[1] == "_meta");
  }

  Content& content_;
  const Protocol protocol_;
  std::size_t depth_ = 0;
  std::array<Level, deepest_json + 2> levels_;
  std::array<std::string, 3> names_;
};

std::string text_at(std::string_view body, std::string_view source) {
  return formats::find_in_json(body, formats::parse_source(source), deepest_json).text;
}

void read_rpc_call(std::string_view body, Reading& reading) {
  using Kind = formats::McpMessage::Kind;
  formats::McpMessage message = formats::read_mcp_message(body, deepest_json);
  const bool calls_tool = message.kind == Kind::tool_call;
  std::string name = calls_tool ? std::move(message.tool) : text_at(body, "json:/method");
  reading.protocol = calls_tool ? Protocol::mcp : Protocol::json_rpc;
  reading.only_reads =
      name.empty() || message.kind == Kind::routine || message.kind == Kind::cancellation;
  if (is_word(name)) reading.operation = std::move(name);
}

void read_protocol(std::string_view path, std::string_view body, Reading& reading) {
  if (body.find("\"jsonrpc\"") != body.npos && !text_at(body, "json:/jsonrpc").empty())
    return read_rpc_call(body, reading);
  if (path.find("graphql") == path.npos) return;
  const formats::Lookup type = formats::find_operation_type_in_json(body, deepest_json);
  if (type.state != formats::Lookup::State::present) return;
  reading.protocol = Protocol::graphql;
  reading.only_reads = type.text != "mutation";
}

// The Unix time in a varint, or in a google.protobuf.Timestamp. Empty if it holds none.
std::string time_in(const formats::ProtoField& field) {
  std::string text = std::to_string(field.value);
  if (field.has_bytes()) {
    formats::ProtoReader timestamp{field.bytes};
    const auto seconds = timestamp.next();
    const auto nanos = timestamp.next();
    if (!seconds || seconds->number != 1 || (nanos && nanos->number != 2) || timestamp.next() ||
        timestamp.failed()) {
      return {};
    }
    text = std::to_string(seconds->value * 1000 + (nanos ? nanos->value / 1'000'000 : 0));
  }
  return instant_in(text) ? text : "";
}

// Fields have no names here, so nothing shows that a time is the time of sending.
bool read_grpc(const http::RequestView& request, Content& content) {
  const formats::GrpcMessage message =
      formats::read_grpc_message(request.headers, request.body, largest_compared_body);
  formats::ProtoReader reader{message.bytes()};
  Hash place = 0;
  while (const auto field = reader.next()) {
    place = combine(place, field->number);
    if (const std::string time = time_in(*field); !time.empty()) {
      content.mark(concat({"proto:", std::to_string(field->number)}), FieldRole::some_time, time);
    } else {
      content.add(combine(place, field->value), field->bytes);
    }
  }
  return place != 0 && !reader.failed();
}

void read_form(std::string_view body, Content& content) {
  const formats::SortedFields fields{body};
  for (const formats::SortedFields::Field& field : fields) {
    content.add_field("form:", fields.name_of(field), fields.value_of(field));
    content.add_to_shape(fields.name_of(field));
  }
}

bool read_parts(const formats::Multipart& multipart, Content& content) {
  if (multipart.status != formats::MultipartStatus::valid) return false;
  for (const formats::Part& part : multipart.parts) {
    content.add_field("form:", part.name, part.bytes);
    content.add_to_shape(part.name);
    if (part.file_name) content.add(combine(0, part.name), *part.file_name);
  }
  return true;
}

// False if the fields that were added are not all of the body.
bool read_fields(identity::ParsedRequest& parsed, Content& content, Reading& reading) {
  using Kind = identity::BodyType::Kind;
  const std::string_view body = parsed.request().body;
  if (formats::is_grpc(parsed.request().headers)) {
    reading.protocol = Protocol::grpc;
    return read_grpc(parsed.request(), content);
  }
  const Kind kind = parsed.body_type().kind;
  if (kind == Kind::json) {
    read_protocol(parsed.path(), body, reading);
    JsonFields fields{content, reading.protocol};
    return formats::read_json(body, {deepest_json, true}, fields) == formats::JsonStatus::valid;
  }
  if (kind == Kind::multipart) return read_parts(parsed.multipart(body), content);
  if (kind == Kind::form) read_form(body, content);
  return kind == Kind::form;
}

}  // namespace

void read_body(identity::ParsedRequest& parsed, Content& content, Reading& reading) {
  if (!read_fields(parsed, content, reading)) content.add(0, parsed.request().body);
}

}  // namespace onceguard::observe
