#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

// The bytes of these codecs are stored, so they never change. docs/reference/library.md gives them.
namespace onceguard {

// Turns a result into the bytes that are stored, and back. Specialise it for a type of your own:
//   static std::string encode(const T&);
//   static std::optional<T> decode(std::string_view);  // empty if the bytes are no T
template <class T>
struct Codec;

template <class T>
concept Encodable = requires(const T& value, std::string_view bytes) {
  { Codec<T>::encode(value) } -> std::convertible_to<std::string>;
  { Codec<T>::decode(bytes) } -> std::same_as<std::optional<T>>;
};

namespace detail {

// An item is "<size in decimal>:<bytes>".
void append_item(std::string& out, std::string_view bytes);
std::optional<std::vector<std::string_view>> split_items(std::string_view bytes);

// The bytes of the codec with this tag for a JSON string, number or boolean. Empty for another.
std::string from_json(std::string_view json, char tag);

inline bool take_tag(std::string_view& bytes, char tag) {
  if (!bytes.starts_with(tag)) return false;
  bytes.remove_prefix(1);
  return true;
}

struct FieldBytes {
  std::string_view name;
  std::string_view value;
};
std::optional<std::vector<FieldBytes>> split_fields(std::string_view bytes);

template <class T>
inline constexpr bool is_optional = false;
template <class T>
inline constexpr bool is_optional<std::optional<T>> = true;

template <class T>
bool decode_field(const std::vector<FieldBytes>& fields, std::string_view name, T& member) {
  for (const FieldBytes& field : fields) {
    if (field.name != name) continue;
    auto value = Codec<T>::decode(field.value);
    if (value) member = std::move(*value);
    return value.has_value();
  }
  return is_optional<T>;
}

template <class T>
concept Described = requires(const T* type) {
  onceguard_fields(type);
};

}  // namespace detail

template <>
struct Codec<std::string> {
  static std::string encode(std::string_view text) { return std::string(1, 's').append(text); }
  static std::optional<std::string> decode(std::string_view bytes) {
    if (!detail::take_tag(bytes, 's')) return std::nullopt;
    return std::string{bytes};
  }
};

template <>
struct Codec<bool> {
  static std::string encode(bool value) { return value ? "b1" : "b0"; }
  static std::optional<bool> decode(std::string_view bytes) {
    if (bytes != "b0" && bytes != "b1") return std::nullopt;
    return bytes == "b1";
  }
};

template <class T>
requires std::is_arithmetic_v<T>
struct Codec<T> {
  static constexpr char tag = std::is_integral_v<T> ? 'i' : 'f';

  static std::string encode(T value) {
    std::array<char, 64> text{tag};
    return {text.data(), std::to_chars(text.data() + 1, text.data() + text.size(), value).ptr};
  }
  static std::optional<T> decode(std::string_view bytes) {
    if (!detail::take_tag(bytes, tag)) return std::nullopt;
    T value{};
    const auto read = std::from_chars(bytes.data(), bytes.data() + bytes.size(), value);
    if (read.ec != std::errc{} || read.ptr != bytes.data() + bytes.size()) return std::nullopt;
    return value;
  }
};

template <class T>
requires std::is_enum_v<T>
struct Codec<T> {
  using Number = std::underlying_type_t<T>;

  static std::string encode(T value) { return Codec<Number>::encode(static_cast<Number>(value)); }
  static std::optional<T> decode(std::string_view bytes) {
    const auto number = Codec<Number>::decode(bytes);
    if (!number) return std::nullopt;
    return static_cast<T>(*number);
  }
};

template <class T>
struct Codec<std::optional<T>> {
  static std::string encode(const std::optional<T>& value) {
    return value ? std::string(1, 'o').append(Codec<T>::encode(*value)) : std::string(1, 'n');
  }
  static std::optional<std::optional<T>> decode(std::string_view bytes) {
    if (bytes == "n") return std::make_optional<std::optional<T>>();
    auto value = detail::take_tag(bytes, 'o') ? Codec<T>::decode(bytes) : std::nullopt;
    if (!value) return std::nullopt;
    return std::make_optional<std::optional<T>>(std::move(value));
  }
};

template <class T>
struct Codec<std::vector<T>> {
  static std::string encode(const std::vector<T>& values) {
    std::string bytes(1, 'l');
    for (const T& value : values) detail::append_item(bytes, Codec<T>::encode(value));
    return bytes;
  }
  static std::optional<std::vector<T>> decode(std::string_view bytes) {
    const auto items = detail::take_tag(bytes, 'l') ? detail::split_items(bytes) : std::nullopt;
    if (!items) return std::nullopt;
    std::vector<T> values;
    for (const std::string_view item : *items) {
      auto value = Codec<T>::decode(item);
      if (!value) return std::nullopt;
      values.push_back(std::move(*value));
    }
    return values;
  }
};

// Fields are found by name. A stored field that the struct no longer has is skipped, and a
// std::optional field that was not stored keeps its default.
template <detail::Described T>
struct Codec<T> {
  static std::string encode(const T& value) {
    std::string bytes(1, 'd');
    onceguard_fields (&value)([&]<class Member>(std::string_view name, Member member) {
      detail::append_item(bytes, name);
      using Field = std::remove_cvref_t<decltype(value.*member)>;
      detail::append_item(bytes, Codec<Field>::encode(value.*member));
    });
    return bytes;
  }
  static std::optional<T> decode(std::string_view bytes) {
    const auto fields = detail::take_tag(bytes, 'd') ? detail::split_fields(bytes) : std::nullopt;
    if (!fields) return std::nullopt;
    T value{};
    bool whole = true;
    onceguard_fields (&value)([&](std::string_view name, auto member) {
      whole = whole && detail::decode_field(*fields, name, value.*member);
    });
    if (!whole) return std::nullopt;
    return value;
  }
};

namespace detail {

// An operator, or a package in another language, gives a result as JSON.
template <class T>
std::optional<T> decode_result(std::string_view bytes) {
  std::optional<T> value = Codec<T>::decode(bytes);
  if constexpr (std::is_same_v<T, std::string> || std::is_arithmetic_v<T>) {
    if (!value) return Codec<T>::decode(from_json(bytes, Codec<T>::encode(T{}).front()));
  }
  return value;
}

}  // namespace detail

}  // namespace onceguard

// Gives a struct a codec: ONCEGUARD_DESCRIBE(Refund, id, cents) after its definition, in its own
// namespace. Up to 64 fields.
#define ONCEGUARD_DESCRIBE(Type, ...)                                                             \
  [[maybe_unused]] inline auto onceguard_fields(const Type*) {                                    \
    return [](auto visit) { ONCEGUARD_DETAIL_SCAN(ONCEGUARD_DETAIL_VISIT(Type, __VA_ARGS__, )) }; \
  }                                                                                               \
  static_assert(true)

// A macro cannot call itself, so each rescan of the text expands one more field.
#define ONCEGUARD_DETAIL_VISIT(Type, field, ...) \
  visit(#field, &Type::field);                   \
  __VA_OPT__(ONCEGUARD_DETAIL_AGAIN ONCEGUARD_DETAIL_PARENS(Type, __VA_ARGS__))
#define ONCEGUARD_DETAIL_PARENS ()
#define ONCEGUARD_DETAIL_AGAIN() ONCEGUARD_DETAIL_VISIT
#define ONCEGUARD_DETAIL_SCAN(...) \
  ONCEGUARD_DETAIL_16(ONCEGUARD_DETAIL_16(ONCEGUARD_DETAIL_16(ONCEGUARD_DETAIL_16(__VA_ARGS__))))
#define ONCEGUARD_DETAIL_16(...) \
  ONCEGUARD_DETAIL_4(ONCEGUARD_DETAIL_4(ONCEGUARD_DETAIL_4(ONCEGUARD_DETAIL_4(__VA_ARGS__))))
#define ONCEGUARD_DETAIL_4(...) \
  ONCEGUARD_DETAIL_1(ONCEGUARD_DETAIL_1(ONCEGUARD_DETAIL_1(ONCEGUARD_DETAIL_1(__VA_ARGS__))))
#define ONCEGUARD_DETAIL_1(...) __VA_ARGS__
