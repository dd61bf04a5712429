#include <algorithm>

#include "base/text.hpp"
#include "formats/text_file.hpp"
#include "verify/leaves.hpp"
#include "verify/probes.hpp"

namespace onceguard::verify {
namespace {

// For an attribute. XML has no way to write a control character, U+FFFE or U+FFFF.
std::string xml_text(std::string_view text) {
  const bool is_utf8 = formats::is_utf8(text);
  std::string escaped;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '&' || c == '<' || c == '>' || c == '"') {
      append(escaped, {"&#", std::to_string(byte), ";"});
    } else {
      escaped += byte < ' ' || (byte > '~' && !is_utf8) ? '?' : c;
    }
  }
  for (const char* barred : {"\uFFFE", "\uFFFF"}) replace_all(escaped, barred, "?");
  return escaped;
}

// Empty for a test that passed.
std::string_view element_for(Verdict verdict, bool is_strict) {
  if (verdict == Verdict::passed) return {};
  if (verdict == Verdict::error) return "error";
  const bool fails = verdict == Verdict::failed || (verdict == Verdict::unproved && is_strict);
  return fails ? "failure" : "skipped";
}

}  // namespace

std::string to_junit(const std::vector<Suite>& suites, bool is_strict) {
  std::string xml = R"(<?xml version="1.0" encoding="UTF-8"?>)"
                    "\n<testsuites name=\"onceguard verify\">\n";
  for (const Suite& suite : suites) {
    const auto count = [&](std::string_view element) {
      return std::to_string(std::ranges::count_if(suite.findings, [&](const Finding& one) {
        return element_for(one.verdict, is_strict) == element;
      }));
    };
    const std::string name = xml_text(suite.name);
    append(xml, {"  <testsuite name=\"", name, "\" tests=\"", std::to_string(suite.findings.size()),
                 "\" failures=\"", count("failure"), "\" errors=\"", count("error"),
                 "\" skipped=\"", count("skipped"), "\">\n"});
    for (const Finding& one : suite.findings) {
      append(xml, {"    <testcase classname=\"", name, "\" name=\"", one.probe, "\">"});
      if (const std::string_view element = element_for(one.verdict, is_strict); !element.empty()) {
        append(xml, {"<", element, " message=\"", to_lower(name_of(one.verdict)), ": ",
                     xml_text(one.reason), "\"/>"});
      }
      xml += "</testcase>\n";
    }
    xml += "  </testsuite>\n";
  }
  return xml += "</testsuites>\n";
}

}  // namespace onceguard::verify
