#pragma once

#include <cstddef>
#include <string>

#include "admin/locating.hpp"
#include "cli/store_choice.hpp"
#include "cli/time_flags.hpp"

namespace onceguard::cli {

struct KeysOptions {
  StoreFlags store;
  bool json = false;

  // These name one record, either by its id or by its route and key.
  std::string id;
  admin::KeyQuery known_as;
  SlotFlags slot;
  bool force = false;
  std::string revision;
  std::string reason;
  bool dry_run = false;

  std::optional<std::string> answer;
  std::optional<std::string> result;
  std::optional<std::string> keep_for;
  std::string file;

  std::string state;
  std::string label;
  std::string call;
  std::string cursor;
  // 0: all.
  std::size_t limit = 100;
};

// They work on the store itself, so no gateway need be running. Each throws Exit,
// config::ConfigError, or api::BadField, which names a flag.

void list_keys(const KeysOptions& options);
void show_key(const KeysOptions& options);
void show_history(const KeysOptions& options);

void resolve_keys(const KeysOptions& options);
void erase_keys(const KeysOptions& options);
void release_key(const KeysOptions& options);
void mark_key_done(const KeysOptions& options);

}  // namespace onceguard::cli
