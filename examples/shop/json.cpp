#include "json.hpp"

#include <algorithm>
#include <limits>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

namespace shop {
namespace {

namespace json = boost::json;

constexpr std::size_t longest_name = 64;
// UTF-8 takes up to four for a character.
constexpr std::size_t longest_name_in_bytes = 4 * longest_name;

[[noreturn]] void refuse(const std::string& detail) {
  throw Refusal(400, "bad_request", detail);
}

json::object parse_object(std::string_view body) {
  if (body.starts_with("\xEF\xBB\xBF")) body.remove_prefix(3);
  boost::system::error_code error;
  json::value parsed = json::parse(body, error);
  if (error || !parsed.is_object()) refuse("The body must be a JSON object.");
  return std::move(parsed.get_object());
}

// The parser has checked that the text is UTF-8.
std::vector<std::string> characters_of(std::string_view text) {
  std::vector<std::string> characters;
  for (const char byte : text) {
    const bool continues = (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
    if (!continues) characters.emplace_back();
    characters.back() += byte;
  }
  return characters;
}

bool is_control(const std::string& character) {
  return character < " " || (character >= "\x7F" && character < "\u00A0") ||
         character == "\u2028" || character == "\u2029";
}

// Spaces of every width, and what else shows as nothing.
bool is_blank(const std::string& character) {
  constexpr std::string_view others = " \u00A0\u00AD\u1680\u202F\u205F\u2060\u3000\u3164\uFEFF";
  return others.find(character) != others.npos || (character >= "\u2000" && character < "\u2010");
}

bool is_name(std::string_view text) {
  if (text.size() > longest_name_in_bytes) return false;
  const std::vector<std::string> characters = characters_of(text);
  return characters.size() <= longest_name &&
         !std::all_of(characters.begin(), characters.end(), is_blank) &&
         std::none_of(characters.begin(), characters.end(), is_control);
}

std::string name_in(json::object& object, const std::string& field) {
  const json::string* text = object[field].if_string();
  if (text == nullptr || !is_name(*text)) {
    refuse(field + " must be one line of 1 to " + std::to_string(longest_name) +
           " characters, and not only spaces.");
  }
  return {text->begin(), text->end()};
}

std::int64_t number_in(json::object& object, const std::string& field, std::int64_t most) {
  const std::int64_t* number = object[field].if_int64();
  if (number == nullptr || *number < 1 || *number > most) {
    refuse(field + " must be a whole number from 1 to " + std::to_string(most) + ".");
  }
  return *number;
}

json::object object_of(const Order& order) {
  return {{"id", order.id},        {"customer", order.cart.customer},
          {"sku", order.cart.sku}, {"quantity", order.cart.quantity},
          {"total", order.total},  {"state", order.state}};
}

}  // namespace

Cart parse_cart(std::string_view body) {
  json::object object = parse_object(body);
  Cart cart;
  cart.customer = name_in(object, "customer");
  cart.sku = name_in(object, "sku");
  cart.quantity = number_in(object, "quantity", 1000);
  return cart;
}

Payment parse_payment(std::string_view body) {
  json::object object = parse_object(body);
  Payment payment;
  payment.id = name_in(object, "payment_id");
  payment.order_id = number_in(object, "order_id", std::numeric_limits<std::int64_t>::max());
  return payment;
}

std::string parse_question(std::string_view body) {
  json::object object = parse_object(body);
  return name_in(object, "attempt_id");
}

std::string to_json(const Order& order) {
  return json::serialize(object_of(order));
}

std::string to_json(const OrderList& list) {
  json::array orders;
  for (const Order& order : list.newest) orders.push_back(object_of(order));
  return json::serialize(json::object{{"count", list.count}, {"orders", orders}});
}

std::string to_json(const std::vector<Product>& products) {
  json::array list;
  for (const Product& each : products) {
    list.push_back(json::object{{"sku", each.sku}, {"price", each.price}, {"stock", each.stock}});
  }
  return json::serialize(list);
}

std::string to_json(const Refusal& refusal) {
  return json::serialize(
      json::object{{"status", refusal.status}, {"code", refusal.code}, {"detail", refusal.what()}});
}

std::string points_to_json(std::int64_t points) {
  return json::serialize(json::object{{"points", points}});
}

}  // namespace shop
