#include "cli/list_printer.hpp"

#include <cstdio>
#include <utility>

#include "base/text.hpp"
#include "formats/json_writer.hpp"

namespace onceguard::cli {
namespace {

std::string list_opening(std::string_view name) {
  return concat({"{", formats::json_string(name), ":["});
}

}  // namespace

void ListPrinter::add_json(std::string_view element) {
  const std::string before = std::exchange(has_begun_, true) ? "," : list_opening(name_);
  std::fputs(concat({before, element}).c_str(), stdout);
}

void ListPrinter::add_rows(Table table) {
  if (table.size() < 2) return;
  if (std::exchange(has_begun_, true)) table.erase(table.begin());
  print_rows(std::move(table), widths_);
}

void ListPrinter::end_json(std::string_view members) const {
  std::puts(concat({has_begun_ ? "" : list_opening(name_), "]", members, "}"}).c_str());
}

void ListPrinter::end(const std::string& next, std::string_view store) const {
  if (as_json_) {
    end_json(concat({R"(,"next":)", next.empty() ? "null" : formats::json_string(next)}));
  } else if (!has_begun_) {
    note({"no such ", name_, " in ", store});
  } else if (!next.empty()) {
    note({"there may be more; go on with --cursor ", next, ", or list all with --limit 0"});
  }
}

}  // namespace onceguard::cli
