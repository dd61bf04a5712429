#include "cli/terminal.hpp"

#include <algorithm>
#include <cstdio>

#include "base/crypto.hpp"
#include "base/text.hpp"
#include "formats/text_file.hpp"

namespace onceguard::cli {
namespace {

using namespace std::chrono_literals;

// U+0080 to U+009F, which some terminals obey like escape sequences.
bool starts_with_c1_control(std::string_view text) {
  return text.size() > 1 && text[0] == '\xc2' && static_cast<unsigned char>(text[1]) < 0xa0;
}

std::size_t width_of(std::string_view utf8) {
  return std::count_if(utf8.begin(), utf8.end(), [](char c) { return (c & 0xc0) != 0x80; });
}

}  // namespace

std::string printable(std::string_view text) {
  const bool is_utf8 = formats::is_utf8(text);
  std::string shown;
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text.front());
    const std::string_view next = text.substr(0, starts_with_c1_control(text) ? 2 : 1);
    if (next.size() == 2 || byte < ' ' || byte == 0x7f || (byte > 0x7f && !is_utf8)) {
      for (const char c : next) append_hex(shown += "\\x", {&c, 1});
    } else {
      shown += next;
    }
    text.remove_prefix(next.size());
  }
  return shown;
}

void print(std::initializer_list<std::string_view> pieces) {
  std::puts(printable(concat(pieces)).c_str());
}

void note(std::initializer_list<std::string_view> pieces) {
  std::fflush(stdout);
  std::fprintf(stderr, "onceguard: %s\n", printable(concat(pieces)).c_str());
}

void print_table(Table table, std::string_view indent) {
  ColumnWidths widths;
  print_rows(std::move(table), widths, indent);
}

void print_rows(Table table, ColumnWidths& widths, std::string_view indent) {
  for (auto& row : table) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      row[column] = printable(row[column]);
      widths[column] = std::max(widths[column], width_of(row[column]));
    }
  }
  for (const auto& row : table) {
    std::string line{indent};
    for (std::size_t column = 0; column < row.size(); ++column) {
      line.append(row[column]).append(widths[column] - width_of(row[column]) + 2, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    print({line});
  }
}

std::string roughly(Duration duration) {
  Duration rest = std::chrono::round<std::chrono::seconds>(duration);
  for (const auto& [large, small] :
       {std::pair<Duration, Duration>{24h, 1h}, {1h, 1min}, {1min, 1s}}) {
    if (rest < large) continue;
    const std::string whole = format_duration(rest - rest % large);
    rest %= large;
    return rest < small ? whole : concat({whole, " ", format_duration(rest - rest % small)});
  }
  return format_duration(rest);
}

}  // namespace onceguard::cli
