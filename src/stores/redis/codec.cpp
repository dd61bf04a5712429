#include "stores/redis/codec.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace onceguard::stores::redis {
namespace {

using Kind = core::Command::Kind;
using Status = core::Reply::Status;
using Step = Job::Step;

void append_ttl(std::string& out, const core::Command& command) {
  append_number(out, std::max<std::int64_t>(command.ttl.count(), 1));
}

// PTTL gives -1 for a key that somebody made permanent, and -2 for none.
Duration as_time_left(Value pttl) {
  if (pttl.integer() == -1) return longest_duration;
  return Duration{std::max<std::int64_t>(pttl.integer(), 0)};
}

std::string pattern_for(std::string_view start) {
  std::string pattern;
  for (const char c : start) {
    if (std::string_view{"*?[]\\"}.find(c) != std::string_view::npos) pattern.push_back('\\');
    pattern.push_back(c);
  }
  return pattern.append("*");
}

std::optional<core::Reply> decode_clock(Value reply) {
  const auto seconds = parse_integer<std::uint32_t>(reply[0].text());
  const auto micros = parse_integer<std::uint32_t>(reply[1].text());
  if (!seconds || !micros) return std::nullopt;
  return core::Reply{.status = Status::applied,
                     .number = std::int64_t{*seconds} * 1000 + *micros / 1000};
}

}  // namespace

bool Codec::is_swap(const Job& job) {
  return job.command.kind == Kind::swap;
}

void Codec::encode(std::string& out, const Job& job) {
  if (job.step == Step::list) return encode_list(out, job);
  if (job.step == Step::look) {
    append_count(out, 2);
    append_word(out, "GET");
    return append_word(out, prefix_, job.command.key);
  }
  if (job.command.kind == Kind::insert) return encode_insert(out, job);
  if (job.command.kind == Kind::clock) return start_script(out, Script::clock, job, 0);
  if (job.command.kind == Kind::increment) {
    start_script(out, Script::increment, job, 1);
    return append_ttl(out, job.command);
  }
  start_script(out, Script::read, job, 1);
  append_number(out, job.step == Step::peek ? std::int64_t{core::ScanRequest::head_size} - 1 : -1);
}

void Codec::encode_swaps(std::string& out, std::span<const JobPtr> jobs) {
  start_script(out, Script::swap, jobs.size(), 3 * jobs.size() + 1);
  for (const JobPtr& job : jobs) append_word(out, prefix_, job->command.key);
  std::string or_absent;
  or_absent.reserve(jobs.size());
  for (const JobPtr& job : jobs) {
    append_word(out, job->command.expected);
    append_word(out, job->command.value);
    append_ttl(out, job->command);
    or_absent.push_back(job->command.or_absent ? '1' : '0');
  }
  append_word(out, or_absent);
}

void Codec::start_script(std::string& out, Script script, std::size_t keys, std::size_t arguments) {
  auto loaded = loaded_[static_cast<std::size_t>(script)];
  append_count(out, 3 + keys + arguments);
  append_word(out, loaded ? "EVALSHA" : "EVAL");
  append_word(out, loaded ? sha1_of(script) : source_of(script));
  append_number(out, static_cast<std::int64_t>(keys));
  loaded = true;
}

void Codec::start_script(std::string& out, Script script, const Job& job, std::size_t arguments) {
  start_script(out, script, 1, arguments);
  append_word(out, prefix_, job.command.key);
}

void Codec::encode_insert(std::string& out, const Job& job) {
  if (native_insert_) {
    out.append("*7\r\n$3\r\nSET\r\n");
    append_word(out, prefix_, job.command.key);
    append_word(out, job.command.value);
    out.append("$2\r\nNX\r\n$3\r\nGET\r\n$2\r\nPX\r\n");
  } else {
    start_script(out, Script::insert, job, 2);
    append_word(out, job.command.value);
  }
  append_ttl(out, job.command);
}

void Codec::encode_list(std::string& out, const Job& job) const {
  append_command(
      out, {"SCAN", job.listing->cursor, "MATCH", pattern_for(concat({prefix_, job.command.key})),
            "COUNT", std::to_string(job.listing->effort)});
}

std::optional<core::Reply> Codec::decode(Job& job, Value reply) const {
  if (job.step == Step::list) return decode_list(*job.listing, reply);
  if (job.command.kind == Kind::clock) return decode_clock(reply);
  if (job.command.kind == Kind::insert) {
    if (reply.is_nil()) return core::Reply{.status = Status::applied};
    if (!reply.is_text()) return std::nullopt;
    return core::Reply{.status = Status::found, .value = std::string{reply.text()}};
  }
  if (!reply[1].is_integer()) return std::nullopt;
  if (job.command.kind == Kind::read) return decode_found(reply[0], reply[1]);
  return core::Reply{
      .status = Status::applied, .time_left = as_time_left(reply[1]), .number = reply[0].integer()};
}

core::Reply Codec::decode_found(Value value, Value time_left) {
  core::Reply reply{.status = Status::found, .value = std::string{value.text()}};
  if (!reply.value.empty() && time_left.is_integer()) reply.time_left = as_time_left(time_left);
  return reply;
}

std::optional<core::Reply> Codec::decode_list(Listing& listing, Value reply) const {
  if (!reply[0].is_text()) return std::nullopt;
  listing.cursor = reply[0].text();
  for (std::size_t i = 0; i < reply[1].size(); ++i) {
    const std::string_view key = reply[1][i].text();
    if (key.starts_with(prefix_)) listing.keys.emplace_back(key.substr(prefix_.size()));
  }
  return core::Reply{.status = Status::applied};
}

}  // namespace onceguard::stores::redis
