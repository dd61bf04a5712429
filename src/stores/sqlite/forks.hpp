#pragma once

#include <functional>
#include <memory>

#include "stores/sql/session.hpp"

// A forked child inherits SQLite's notes of which locks it holds, but not the locks. A connection
// that the child opens to the same file would trust those notes, and could damage the file. So
// fork() waits until no session is in use, and the child closes the inherited ones before it opens
// any.
namespace onceguard::stores::sqlite {

class InheritableSession : public sql::Session {
 public:
  // After this, closing the session writes nothing and deletes nothing.
  virtual void leave_files_alone() = 0;
};

std::unique_ptr<sql::Session> open_apart_from_forks(
    const std::function<std::unique_ptr<InheritableSession>()>& open);

}  // namespace onceguard::stores::sqlite
