#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <type_traits>
#include <vector>

#include <onceguard/sql.hpp>

namespace shop {

namespace sql = onceguard::sql;

// The shop's own connection pool. onceguard only borrows connections, so any pool will do.
class Database {
 public:
  // The little that the shop's SQL spells differently on each database.
  struct Spelling {
    std::string serial_key;
    // A short string that is compared exactly.
    std::string name_type;
    std::string last_id_query;
  };

  // Connects when first used. Throws std::invalid_argument for an unknown kind of URL.
  explicit Database(std::string url);

  const Spelling& spelling() const { return spelling_; }

  // Waits for a free connection, and lends it to `work`.
  void use(const std::function<void(sql::Connection&)>& work);

  // The same in a transaction, which is run again after a deadlock.
  template <class Work>
  auto transact(const Work& work) {
    std::invoke_result_t<Work, sql::Connection&> result{};
    use([&](sql::Connection& db) { result = sql::transact(db, [&] { return work(db); }); });
    return result;
  }

 private:
  // Null until it is needed, and again once it is lost.
  using Slot = std::shared_ptr<sql::Connection>;

  Slot take();
  void give_back(Slot slot);

  std::string url_;
  Slot (*connect_)(const std::string& url);
  Spelling spelling_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<Slot> free_;
};

}  // namespace shop
