#include "config/tree.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <sstream>
#include <stdexcept>

#include "base/text.hpp"

namespace onceguard::config {
namespace {

// yaml-cpp lets a quote that is never closed swallow the rest of the file, routes and all. So this
// comment is added as the last line, and no value may hold it.
constexpr std::string_view last_line = "#end-of-the-onceguard-config";

[[noreturn]] void fail(const YAML::Mark& mark, std::string_view cause) {
  throw std::invalid_argument(concat({std::to_string(std::max(mark.line, 0) + 1), ": ", cause}));
}

// Text that is pasted from a web page or typed with an input method has these. They look like a
// space, or like nothing, but YAML takes them for letters.
struct OddSpace {
  std::string_view bytes;
  std::string_view name;
};
constexpr std::array<OddSpace, 4> odd_spaces{{{"\u00A0", "a no-break space"},
                                              {"\u202F", "a narrow no-break space"},
                                              {"\u3000", "a full-width space"},
                                              {"\u200B", "a zero-width space"}}};

// Refuses one that stands where only a plain space makes sense: around a value, or after a "name:".
void refuse_odd_spaces(const YAML::Mark& mark, std::string_view unquoted) {
  const std::size_t name_end = unquoted.find_first_not_of("abcdefghijklmnopqrstuvwxyz_");
  const std::string_view after_name = unquoted.substr(std::min(name_end, unquoted.size()));
  for (const auto& [bytes, name] : odd_spaces) {
    if (unquoted.starts_with(bytes) || unquoted.ends_with(bytes) ||
        after_name.starts_with(concat({":", bytes})) ||
        unquoted.starts_with(concat({"-", bytes}))) {
      fail(mark, concat({"has ", name, "; type a plain space, or quote a value that needs it"}));
    }
  }
}

class Builder final : public YAML::EventHandler {
 public:
  explicit Builder(TreeLimits limits) : limits_(limits) {}

  Tree take() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark&) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { add(Tree{}, mark, anchor); }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    if (value.find(last_line) != std::string::npos) fail(mark, "a quote is never closed");
    if (tag.size() > 1 && tag.starts_with('!')) fail(mark, "quote a value that starts with '!'");
    if (tag == "?") refuse_odd_spaces(mark, value);
    add({.kind = Tree::Kind::string, .text = value}, mark, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto target = anchors_.find(anchor);
    if (target == anchors_.end()) fail(mark, "an alias cannot refer to a value that holds it");
    count(target->second, mark, open_.size());
    add(target->second, mark, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open(Tree::Kind::array, mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    open(Tree::Kind::object, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Open {
    Tree tree;
    YAML::Mark mark;
    YAML::anchor_t anchor;
    // In a map, the key whose value comes next.
    std::optional<Tree> key;
  };

  void count(const Tree& tree, const YAML::Mark& mark, std::size_t depth) {
    values_ += 1 + tree.text.size() / 64;
    if (values_ > limits_.values || depth > limits_.depth)
      fail(mark, "aliases make the config too large");
    for (const Tree& child : tree.children) count(child, mark, depth + 1);
  }

  void open(Tree::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (open_.size() == limits_.depth) fail(mark, "no setting is nested this deeply");
    open_.push_back({{.kind = kind}, mark, anchor, std::nullopt});
  }

  void close() {
    Open closed = std::move(open_.back());
    open_.pop_back();
    add(std::move(closed.tree), closed.mark, closed.anchor);
  }

  void add(Tree value, const YAML::Mark& mark, YAML::anchor_t anchor) {
    value.line = mark.line + 1;
    if (anchor != YAML::NullAnchor) anchors_[anchor] = value;
    if (open_.empty()) {
      if (value.kind == Tree::Kind::null) return;
      if (root_.kind != Tree::Kind::null)
        fail(mark, "a second YAML document starts here; check the indent and any '---'");
      root_ = std::move(value);
      return;
    }
    Open& parent = open_.back();
    if (parent.tree.kind == Tree::Kind::object) {
      if (!parent.key) {
        if (value.kind != Tree::Kind::string) fail(mark, "expected the name of a setting");
        parent.key = std::move(value);
        return;
      }
      value.name = std::move(parent.key->text);
      value.line = parent.key->line;
      parent.key.reset();
    }
    parent.tree.children.push_back(std::move(value));
  }

  const TreeLimits limits_;
  Tree root_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Tree> anchors_;
  std::size_t values_ = 0;
};

// YAML ends a line at a lone CR too, but yaml-cpp does not. The last line gets no end.
std::string with_line_feeds(std::string_view text) {
  std::string lines;
  while (!text.empty()) {
    lines += take_until(text, '\r');
    if (!text.empty() && !text.starts_with('\n')) lines += '\n';
  }
  if (lines.ends_with('\n')) lines.pop_back();
  return lines;
}

std::string hint_for(std::string_view text, int line_index) {
  const char* start = text.data();
  std::string_view line = text.substr(0, 0);
  for (int i = 0; i <= line_index; ++i) line = take_until(text, '\n');
  if (line.substr(0, line.find_first_not_of(" \t-")).find('\t') != std::string_view::npos) {
    return "; indent with spaces, not tabs";
  }
  if (line.starts_with("```")) return "; remove the Markdown fence";
  if (line.find("\\ud") != std::string_view::npos || line.find("\\uD") != std::string_view::npos)
    return "; write the character itself, not a pair of \\u escapes";
  // These characters look like ordinary ones, and the parser often fails only on a later line.
  const std::string_view so_far{start, line.data() + line.size()};
  for (const auto& [bytes, name] : odd_spaces) {
    if (so_far.find(bytes) != std::string_view::npos)
      return concat({"; look for ", name, " here or above"});
  }
  if (so_far.find("\uFF1A") != std::string_view::npos)
    return "; look for a full-width colon here or above";
  if (line.find_first_of("{[*") != std::string_view::npos) {
    return "; put quotes around a value that holds '{', '[', ',' or '*'";
  }
  return so_far.find('\t') != std::string_view::npos ? "; look for a tab here or above" : "";
}

}  // namespace

Tree parse_yaml_config(std::string_view text, TreeLimits limits) {
  // At a stray comma, yaml-cpp reports empty documents forever.
  constexpr int most_documents = 8;
  const std::string lines = with_line_feeds(text);
  std::istringstream input{concat({lines, "\n", last_line, "\n"})};
  Builder builder{limits};
  try {
    YAML::Parser parser{input};
    for (int count = 0; parser.HandleNextDocument(builder); ++count) {
      if (count == most_documents) fail({}, "is not one YAML document; look for a stray ','");
    }
  } catch (const YAML::Exception& error) {
    // An error at the very end belongs to the file's own last line.
    YAML::Mark mark = error.mark;
    mark.line = std::min(mark.line, static_cast<int>(std::count(lines.begin(), lines.end(), '\n')));
    fail(mark, concat({"is not valid YAML: ", error.msg, hint_for(lines, mark.line)}));
  }
  return builder.take();
}

Tree parse_json_config(std::string_view text, TreeLimits limits) {
  formats::ParsedJson json = formats::parse_json(text, limits.depth);
  if (json.bad_line != 0)
    throw std::invalid_argument(concat({std::to_string(json.bad_line), ": is not valid JSON"}));
  return std::move(json.root);
}

}  // namespace onceguard::config
