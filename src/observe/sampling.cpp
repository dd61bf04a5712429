#include "observe/sampling.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace onceguard::observe {

Hash ticket_of(const http::RequestView& request, Hash secret) {
  std::string_view sender = request.peer_address;
  bool has_credential = false;
  for (const auto& [name, value] : request.headers) {
    if (iequals(name, "Idempotency-Key")) return combine(secret, value);
    if (iequals(name, "Authorization")) {
      sender = value;
      has_credential = true;
    } else if (iequals(name, "X-Forwarded-For") && !has_credential) {
      sender = value.substr(0, value.find(','));
    }
  }
  // The end of a token is its signature.
  constexpr std::size_t telling_bytes = 24;
  sender.remove_prefix(sender.size() - std::min(sender.size(), telling_bytes));
  return combine(combine(secret, sender), request.target.substr(0, request.target.find('?')));
}

bool Ration::admits(Hash ticket, Cost cost) {
  offered_ += cost;
  if (static_cast<double>(ticket >> 32) >= fraction_ * 0x1p32) return false;
  const bool has_room = chosen_ <= 2 * share_;
  chosen_ += cost;
  return has_room;
}

void Ration::share_out(std::span<Ration*> rations) {
  std::ranges::sort(rations, {}, &Ration::offered_);
  Cost left = most_cost_per_second;
  Cost share = left;
  for (std::size_t at = 0; at < rations.size(); ++at) {
    share = std::max<Cost>(1, left / (rations.size() - at));
    if (rations[at]->offered_ > share) break;
    left -= std::min(left, rations[at]->offered_);
    share = most_cost_per_second;
  }
  for (Ration* ration : rations) {
    // One sender may make all of an endpoint's traffic. If it was left out, it gets a turn.
    const bool takes_all = ration->offered_ <= share || ration->chosen_ == 0;
    const double fraction =
        takes_all ? 1 : static_cast<double>(share) / static_cast<double>(ration->offered_);
    *ration = {};
    ration->fraction_ = fraction;
    ration->share_ = share;
  }
}

}  // namespace onceguard::observe
