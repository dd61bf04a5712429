#pragma once

#include <string>
#include <string_view>

#include "observe/counts.hpp"
#include "observe/sampling.hpp"

namespace onceguard::observe {

template <class Text>
struct BasicName {
  // Empty at the top level.
  Text service;
  Text method;
  // A template.
  Text path;
  // An MCP tool or a JSON-RPC method.
  Text operation;

  Hash hash() const {
    const Hash plain = combine(static_cast<Hash>(method[1] + method.size()), path);
    return service.empty() && operation.empty() ? plain
                                                : combine(combine(plain, service), operation);
  }
};

using NameView = BasicName<std::string_view>;
using Name = BasicName<std::string>;

struct Endpoint {
  Name name;
  Counts counts;

  // Of the first request that was compared.
  Hash shape = 0;
  Hash first_caller = 0;
  bool has_other_callers = false;
  // Of the latest request that was no repeat and succeeded.
  Hash answer = 0;
  Ration ration;

  void operator+=(const Endpoint& other) {
    counts += other.counts;
    has_other_callers |= other.has_other_callers || other.first_caller != first_caller;
    counts.answers_differ |= answer != 0 && other.answer != 0 && other.answer != answer;
  }

  // As far as is known, the service has no such address.
  bool is_stray() const { return counts.compared > 0 && counts.not_found == counts.compared; }
};

}  // namespace onceguard::observe
