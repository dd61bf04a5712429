#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"
#include "config/declarations.hpp"
#include "config/tree.hpp"

namespace onceguard::config {

// One value of a config file, with its name for messages. The file name and the tree must outlive
// it. Each reader throws ConfigError for a value of the wrong form.
class Setting {
 public:
  Setting(std::string_view file, const Tree& tree, std::string name)
      : file_(file), tree_(&tree), name_(std::move(name)) {}

  // "file:line: name: remark".
  std::string say(std::string_view remark) const;
  [[noreturn]] void fail(std::string_view cause) const;

  const Tree& tree() const { return *tree_; }
  // The value at a dotted path such as "rate_limit.per", or its nearest parent that exists.
  // Messages use the whole path as its name.
  Setting nearest(std::string_view path) const;
  std::optional<Setting> child(std::string_view key) const;
  // `child` is one of tree().children.
  Setting member(const Tree& child) const;

  // With each ${NAME} replaced.
  std::string text() const;
  std::vector<std::string> words() const;
  // A list's items. Anything else is a list of one.
  std::vector<Setting> items() const;
  // The items of the list under this key, which may be absent or empty.
  std::vector<Setting> list(std::string_view key) const;
  bool flag() const;
  std::int64_t number(std::int64_t least, std::int64_t most) const;
  Duration duration() const;
  std::size_t size() const;
  // The text as a path. A relative one starts at the config file.
  std::string file_name() const;

  // `names` are in the order of the enumerators.
  template <class Enum>
  Enum choice(const Names& names) const {
    return static_cast<Enum>(index_in(names));
  }

  // Runs `action`, and reports any exception as an error in this setting.
  template <class Action>
  auto blame(Action action) const {
    try {
      return action();
    } catch (const std::exception& error) {
      fail(error.what());
    }
  }

 private:
  std::size_t index_in(const Names& names) const;
  std::string name_of_child(std::string_view key) const;

  std::string_view file_;
  const Tree* tree_;
  std::string name_;
};

// A map of settings. It refuses at once a name that is repeated or not declared.
class Section {
 public:
  Section(Setting map, const Declarations& declarations);

  std::optional<Setting> find(std::string_view name) const { return map_.child(name); }
  Setting require(std::string_view name) const;

  template <class Target, class Reader>
  void read(std::string_view name, Target& target, Reader reader) const {
    if (const auto setting = find(name)) target = std::invoke(reader, *setting);
  }

 private:
  Setting map_;
};

// The absolute path of the file's folder, ending in '/'.
std::string folder_of(std::string_view file);

}  // namespace onceguard::config
