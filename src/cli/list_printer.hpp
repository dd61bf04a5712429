#pragma once

#include <string>
#include <string_view>

#include "cli/terminal.hpp"

namespace onceguard::cli {

// Prints a list of any length as it comes, in the shape of a page of the admin API or as a table.
class ListPrinter {
 public:
  // `name` is that of the JSON member, such as "records".
  ListPrinter(std::string_view name, bool as_json) : name_(name), as_json_(as_json) {}

  void add_json(std::string_view element);
  // The first row is the heading, which is printed only once.
  void add_rows(Table table);
  // `members` follow the list, each after a comma.
  void end_json(std::string_view members = {}) const;
  // Ends a page. `next` is the cursor from which to go on, if any. `store` is named if the list is
  // empty.
  void end(const std::string& next, std::string_view store) const;

 private:
  std::string name_;
  bool as_json_;
  bool has_begun_ = false;
  ColumnWidths widths_;
};

}  // namespace onceguard::cli
