#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "onceguard/sql/connection.hpp"

namespace onceguard::sql {

struct Transition {
  std::string event;
  std::vector<std::string> from;
  std::string to;
};

struct StateMachineDefinition {
  // "name" or "schema.name".
  std::string table;
  // Text, an enum, or an integer, whose states are then written "0", "1" and so on.
  std::string column = "state";
  // The states that rows are inserted in.
  std::vector<std::string> initial;
  std::vector<Transition> transitions;
};

enum class TransitionOutcome {
  applied,
  // The row is in the event's target state, or in one that it cannot have reached without this
  // event: paying for an order that has been shipped.
  already_applied,
  illegal,
  not_found,
};

struct [[nodiscard]] TransitionResult {
  TransitionOutcome outcome;
  // The row's state after the call. Empty if there is no row, or its state is NULL.
  std::string state;
};

// The legal changes of a state column in one of your tables. Immutable, so threads may share it.
class StateMachine {
 public:
  // Throws std::invalid_argument for an event declared twice, a transition from a state to itself,
  // a state that no row can reach, or states that differ only in letter case or outer spaces.
  explicit StateMachine(StateMachineDefinition definition);

  // Moves the row, and makes the other changes, in one conditional UPDATE. Of any number of racing
  // calls, one is applied. Works in or outside a transaction. `key` must pick at most one row.
  // Throws std::invalid_argument for an event that was not declared.
  TransitionResult apply(Connection& connection, std::string_view event, const Fields& key,
                         const Fields& changes = {}) const;

 private:
  struct Rule {
    Transition transition;
    std::set<std::string> states_after;
  };

  std::string table_;
  std::string column_;
  std::map<std::string, Rule, std::less<>> rules_;
};

}  // namespace onceguard::sql
