#pragma once

#include <functional>
#include <memory>
#include <string>

#include "admin/names.hpp"
#include "admin/records.hpp"
#include "cli/await.hpp"
#include "cli/keys.hpp"
#include "stores/backend.hpp"

namespace onceguard::cli {

// The store that a `keys` command works on, and the user's name for the audit trail. The store is
// opened on first use.
class KeysSession {
 public:
  explicit KeysSession(const KeysOptions& options)
      : options_(options), choice_(choose_store(options.store)) {}

  const policy::Rules& rules() const { return *choice_.rules; }
  std::string printable_url() const { return stores::printable_url(choice_.url); }
  recovery::Actor actor();

  // The one record that the flags name.
  std::string chosen_id();
  // Null without a config.
  const history::View* former_configs();
  admin::Names names() { return {rules(), former_configs()}; }

  // Passes on about `limit` records, in batches so that memory does not grow with the store. Each
  // batch is sorted newest first, and there is at least one. Throws Exit if the store fails.
  void list(admin::ListQuery query, std::size_t limit,
            const std::function<void(const admin::Listing&)>& take);

 private:
  const KeysOptions& options_;
  StoreChoice choice_;
  std::unique_ptr<stores::Backend> backend_;
  history::ViewPtr view_;
};

// Throws Exit if `failure` is set.
void stop_at(const std::optional<recovery::Failure>& failure);

}  // namespace onceguard::cli
