#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"

// Output for people. Text from a request or a store never reaches the terminal as a control code.
namespace onceguard::cli {

// Writes control characters as \xNN. In text that is not UTF-8, it does the same to every byte
// outside ASCII.
std::string printable(std::string_view text);

void print(std::initializer_list<std::string_view> pieces);
// One line on standard error, after the program's name.
void note(std::initializer_list<std::string_view> pieces);

using Table = std::vector<std::vector<std::string>>;
void print_table(Table table, std::string_view indent = {});

// Prints a table in parts. Each part keeps to the widths of those before it, or widens them.
using ColumnWidths = std::vector<std::size_t>;
void print_rows(Table table, ColumnWidths& widths, std::string_view indent = {});

// In its two largest units, such as "3h 12m".
std::string roughly(Duration duration);

}  // namespace onceguard::cli
