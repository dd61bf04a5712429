#pragma once

#include "identity/parsed_request.hpp"
#include "observe/content.hpp"

namespace onceguard::observe {

// Adds the fields of a JSON, form, multipart or gRPC body, or else its bytes. Sets the reading's
// protocol and operation.
void read_body(identity::ParsedRequest& parsed, Content& content, Reading& reading);

}  // namespace onceguard::observe
