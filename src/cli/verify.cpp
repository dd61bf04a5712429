#include <array>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "base/text.hpp"
#include "cli/discovery.hpp"
#include "cli/exit_status.hpp"
#include "cli/saved_request.hpp"
#include "cli/terminal.hpp"
#include "formats/text_file.hpp"
#include "http/syntax.hpp"
#include "verify/har.hpp"
#include "verify/probes.hpp"

namespace onceguard::cli {
namespace {

using verify::Verdict;

// Reports what `read` throws as a wrong use of that flag or file.
template <class Read>
auto blaming(std::string_view culprit, const Read& read) {
  try {
    return read();
  } catch (const Exit&) {
    throw;
  } catch (const std::exception& error) {
    throw Exit(exit_usage, printable(concat({culprit, error.what()})));
  }
}

Duration time_of(std::string_view flag, std::string_view text) {
  const auto time = parse_duration(text);
  if (!time) throw Exit(exit_usage, concat({flag, ": is no duration like 500ms or 5s"}));
  return *time;
}

std::vector<verify::Header> headers_of(std::string_view flag,
                                       const std::vector<std::string>& lines) {
  std::vector<verify::Header> headers;
  for (std::string_view line : lines) {
    const std::string_view name = take_until(line, ':');
    if (!http::is_http_token(name) || trim(line).empty() || !http::can_be_sent({name, line}))
      throw Exit(exit_usage,
                 concat({flag, ": write a header, as in 'Authorization: Bearer TOKEN'"}));
    headers.emplace_back(name, trim(line));
  }
  return headers;
}

std::vector<verify::Request> requests_in(const std::string& file, std::string_view har_host) {
  const std::string bytes = blaming("", [&] { return formats::read_file(file); });
  if (trim_lines(without_bom(bytes)).starts_with('{'))
    return blaming(concat({file, ":"}), [&] { return verify::read_har(bytes, har_host); });
  const SavedRequest saved{file};
  const http::RequestView view = saved.view({});
  verify::Request request{
      std::string{view.method}, std::string{view.target}, {}, std::string{view.body}};
  for (const auto& [name, value] : view.headers) request.headers.emplace_back(name, value);
  return {std::move(request)};
}

// Drops what described the saved connection. Without Accept-Encoding, answers can be compared.
void keep_end_to_end_headers(verify::Request& request) {
  const http::HopByHop hop_by_hop{{}};
  std::erase_if(request.headers, [&](const verify::Header& header) {
    const std::string_view name = header.first;
    return hop_by_hop.contains(name) || iequals(name, "Host") || iequals(name, "Expect") ||
           iequals(name, "Accept-Encoding") || !http::can_be_sent({name, header.second});
  });
}

std::vector<verify::Pattern> patterns_of(const VerifyOptions& options) {
  std::optional<formats::Source> key;
  if (options.key) key = blaming("--key: ", [&] { return formats::parse_source(*options.key); });
  const std::vector<verify::Header> headers = headers_of("--header", options.headers);
  std::vector<verify::Pattern> patterns;
  for (const std::string& file : options.request_files) {
    for (verify::Request& request : requests_in(file, options.har_host)) {
      keep_end_to_end_headers(request);
      for (const verify::Header& header : headers) request.set(header);
      blaming(concat({file, ": "}), [&] { patterns.emplace_back(std::move(request), key); });
    }
  }
  return patterns;
}

// The key reaches the command in its environment, so that the shell never reads it as code.
std::int64_t run_count(const std::string& command, std::string_view key) {
  setenv("ONCEGUARD_VERIFY_KEY", std::string{key}.c_str(), 1);
  std::fflush(stdout);
  FILE* pipe = popen(command.c_str(), "r");
  if (pipe == nullptr) throw Exit(exit_usage, "--count: cannot start a shell");
  std::array<char, 256> output{};
  const std::size_t size = std::fread(output.data(), 1, output.size(), pipe);
  // Its status does not count, since `grep -c` fails when it prints 0.
  pclose(pipe);
  const auto count = parse_integer<std::int64_t>(trim_lines({output.data(), size}));
  if (!count) throw Exit(exit_usage, "--count: the command must print one whole number");
  return *count;
}

verify::Setup setup_of(const VerifyOptions& options) {
  verify::Setup setup{{},
                      time_of("--settle", options.settle),
                      headers_of("--second-caller", options.second_caller)};
  if (options.count_command) setup.count = std::bind_front(run_count, *options.count_command);
  return setup;
}

void print_plan(const std::vector<verify::Pattern>& patterns, const verify::Setup& setup,
                const net::Url& url) {
  for (const verify::Pattern& pattern : patterns) {
    print({pattern.title(), " would be sent to ", url.authority, ", each probe with ",
           pattern.novelty(), ":"});
    for (const std::string& line : plan_for(pattern, setup)) print({"  ", line});
  }
  print({"Nothing was sent. These are real writes: add --yes to make them."});
}

verify::Suite run_probes(const verify::Pattern& pattern, const verify::Setup& setup,
                         verify::Sender& sender) {
  constexpr std::size_t width_of_verdict = 10;
  verify::Suite suite{pattern.title()};
  print({suite.name, ", each probe with ", pattern.novelty()});
  probe(pattern, setup, sender, [&suite](verify::Finding found) {
    std::string verdict{name_of(found.verdict)};
    verdict.resize(width_of_verdict, ' ');
    print({"  ", verdict, found.probe, ": ", found.reason});
    std::fflush(stdout);
    suite.findings.push_back(std::move(found));
  });
  return suite;
}

int conclude(const std::vector<verify::Suite>& suites, bool is_strict) {
  const auto count = [&](Verdict verdict) {
    std::ptrdiff_t sum = 0;
    for (const verify::Suite& suite : suites)
      sum += std::ranges::count(suite.findings, verdict, &verify::Finding::verdict);
    return sum;
  };
  print({std::to_string(count(Verdict::passed)), " passed, ",
         std::to_string(count(Verdict::failed)), " failed, ",
         std::to_string(count(Verdict::unproved)), " unproved",
         count(Verdict::error) > 0 ? "; some requests could not be tried" : ""});
  if (count(Verdict::failed) > 0 || (is_strict && count(Verdict::unproved) > 0))
    return exit_failure;
  return count(Verdict::error) > 0 ? exit_usage : exit_ok;
}

}  // namespace

int verify_requests(const VerifyOptions& options) {
  const net::Url url = blaming("--url: ", [&] { return net::parse_url(options.url); });
  if (url.target.find('?') != std::string::npos) throw Exit(exit_usage, "--url: takes no query");
  const Duration timeout = time_of("--timeout", options.timeout);
  const std::vector<verify::Pattern> patterns = patterns_of(options);
  const verify::Setup setup = setup_of(options);
  if (!options.yes) {
    print_plan(patterns, setup, url);
    return exit_ok;
  }

  // A report that cannot be written must show before any write is made.
  std::ofstream junit;
  if (!options.junit_file.empty()) junit.open(options.junit_file);
  if (!junit) throw Exit(exit_usage, concat({"--junit: cannot write ", options.junit_file}));
  const net::TlsContextPtr tls = blaming("--ca: ", [&] {
    return url.tls ? net::make_tls_context(net::TlsClientOptions{.ca_file = options.ca_file})
                   : nullptr;
  });
  verify::Sender sender{url, tls, timeout};
  std::vector<verify::Suite> suites;
  suites.reserve(patterns.size());
  for (const verify::Pattern& pattern : patterns)
    suites.push_back(run_probes(pattern, setup, sender));
  if (junit.is_open() && !(junit << to_junit(suites, options.strict) << std::flush))
    throw Exit(exit_usage, concat({"--junit: cannot write ", options.junit_file}));
  return conclude(suites, options.strict);
}

}  // namespace onceguard::cli
