#include "routes.hpp"

#include <openssl/crypto.h>

#include <iostream>

#include <onceguard/answer_json.hpp>
#include <onceguard/httplib.hpp>

#include "assets.hpp"
#include "json.hpp"

namespace shop {
namespace {

using namespace std::chrono_literals;
using httplib::Request;
using httplib::Response;
using Handler = httplib::Server::Handler;

// The status tells the entry guard what happened: a 503 frees the key, a 504 counts as unknown.
Refusal refusal_for(const sql::Error& error) {
  std::cerr << std::string{"shop: "}.append(error.what()).append("\n");
  if (error.kind() == sql::ErrorKind::commit_unknown) {
    return {504, "commit_unknown", "The database did not confirm the change."};
  }
  return {503, "database_unavailable", "Nothing was changed. Try again."};
}

void send(const Refusal& refusal, Response& response) {
  response.status = refusal.status;
  response.set_content(to_json(refusal), "application/problem+json");
}

// A handler that sends the JSON that `action` returns, or the refusal that it throws.
Handler answer(int status, std::function<std::string(const Request&)> action) {
  return [status, action = std::move(action)](const Request& request, Response& response) {
    try {
      response.set_content(action(request), "application/json");
      response.status = status;
    } catch (const Refusal& refusal) {
      send(refusal, response);
    } catch (const sql::FencedOff&) {
      send({504, "fenced_off", "The request came too late. Send it again."}, response);
    } catch (const sql::Error& error) {
      send(refusal_for(error), response);
    } catch (const std::invalid_argument& error) {
      send({400, "bad_request", error.what()}, response);
    }
  };
}

// A key may be sent bare or in quotes.
std::optional<std::string> key_in(const Request& request, const char* header) {
  if (!request.has_header(header)) return std::nullopt;
  std::string key = request.get_header_value(header);
  if (key.starts_with('"') && key.ends_with('"')) key = key.substr(1, key.size() - 2);
  if (key.empty()) throw Refusal(400, "key_invalid", "The key is empty.");
  return key;
}

std::int64_t order_id_in(const Request& request) {
  return std::stoll(request.matches[1]);
}

struct Writes {
  Handler order;
  Handler checkout;
  Handler payment;
};

using Write = std::function<Order(const Request&, const std::optional<Attempt>&)>;

// Like answer(). Behind a gateway that asks, `write` is given the attempt to record.
Handler recorded(const Options& options, int status, Write write) {
  const auto answer_for = [status](const Order& order) {
    return onceguard::answer_json({status, {{"Content-Type", "application/json"}}, to_json(order)});
  };
  const bool is_asked = !options.ask_token.empty();
  return answer(status, [is_asked, answer_for, write = std::move(write)](const Request& request) {
    std::optional<Attempt> attempt;
    if (is_asked && request.has_header("Onceguard-Attempt-Id")) {
      attempt = Attempt{request.get_header_value("Onceguard-Attempt-Id"), answer_for};
    }
    return to_json(write(request, attempt));
  });
}

Writes unguarded_writes(Shop& shop, const Options& options) {
  const auto place_order = [&](const char* key_header) {
    return recorded(options, 201, [&shop, key_header](const Request& request, const auto& attempt) {
      return shop.place_order(parse_cart(request.body), key_in(request, key_header), attempt);
    });
  };
  const auto record_payment = [&shop](const Request& request, const auto& attempt) {
    const Payment payment = parse_payment(request.body);
    return shop.record_payment(payment.id, payment.order_id, attempt);
  };
  return {place_order("Idempotency-Key"), place_order("Submit-Token"),
          recorded(options, 200, record_payment)};
}

// The gateway's ask.url. Only the gateway may read a customer's answer or fence an attempt off.
Handler outcomes(Shop& shop, const std::string& token) {
  return answer(200, [&shop, expected = "Bearer " + token](const Request& request) {
    const std::string given = request.get_header_value("Authorization");
    if (given.size() != expected.size() ||
        CRYPTO_memcmp(given.data(), expected.data(), given.size()) != 0) {
      throw Refusal(403, "forbidden", "This needs the ask token.");
    }
    return shop.settle(parse_question(request.body)).json();
  });
}

// The first line of defence. It answers duplicates without troubling the database.
void add_entry_guards(httplib::Server& server, Writes& writes, const Options& options) {
  using onceguard::protect;
  const onceguard::Store store = onceguard::open_store(options.store);

  // Where the database catches a repeat, a crashed request may safely be taken over.
  const auto backed_by_database = [&](const onceguard::Policy& policy) {
    return policy.on_store_down(options.on_store_down)
        .on_unknown(onceguard::OnUnknown::retry)
        .lease(2s)
        .wait(5s);
  };

  const auto retries = backed_by_database(onceguard::replay(24h).name("orders"));
  const auto double_clicks =
      onceguard::debounce(options.window).name("clicks").on_store_down(options.on_store_down);
  writes.order = [keyed = protect(store, retries, writes.order),
                  keyless = protect(store, double_clicks, writes.order)](const Request& request,
                                                                         Response& response) {
    (request.has_header("Idempotency-Key") ? keyed : keyless)(request, response);
  };

  const auto form_tokens = backed_by_database(onceguard::token().name("checkout"));
  server.Post("/\\.onceguard/tokens", onceguard::issue_tokens(store, form_tokens));
  writes.checkout = protect(store, form_tokens, writes.checkout);

  // A payment provider repeats its callback until it gets a 200, so a duplicate gets one too.
  const auto callbacks = onceguard::business("payments", "json:/payment_id", options.window)
                             .on_duplicate(onceguard::OnDuplicate::replay)
                             .compare_content();
  writes.payment = protect(store, backed_by_database(callbacks), writes.payment);
}

void add_reads(httplib::Server& server, Shop& shop) {
  const auto get = [&](const char* pattern, auto action) {
    server.Get(pattern, answer(200, action));
  };
  get("/products", [&shop](const Request&) { return to_json(shop.products()); });
  get("/orders", [&shop](const Request&) { return to_json(shop.orders()); });
  get("/orders/(\\d{1,18})",
      [&shop](const Request& request) { return to_json(shop.order(order_id_in(request))); });
  get("/customers/([^/]{1,256})", [&shop](const Request& request) {
    return points_to_json(shop.points_of(request.matches[1]));
  });
  for (const Asset& asset : assets()) {
    server.Get(asset.path, [&asset](const Request&, Response& response) {
      response.set_header("Content-Security-Policy", "default-src 'self'");
      response.set_content(asset.content.data(), asset.content.size(), asset.type);
    });
  }
}

// cpp-httplib would wait for the body of a POST that declares none, such as `curl -X POST` sends.
auto assume_no_body(const Request& request, Response& /*response*/) {
  if (!request.has_header("Content-Length") && !request.has_header("Transfer-Encoding")) {
    const_cast<Request&>(request).set_header("Content-Length", "0");
  }
  return httplib::Server::HandlerResponse::Unhandled;
}

}  // namespace

void add_routes(httplib::Server& server, Shop& shop, const Options& options) {
  server.set_pre_routing_handler(assume_no_body);
  Writes writes = unguarded_writes(shop, options);
  if (options.entry_guards) add_entry_guards(server, writes, options);
  server.Post("/orders", writes.order);
  server.Post("/checkout", writes.checkout);
  server.Post("/payments", writes.payment);
  if (!options.ask_token.empty()) server.Post("/outcome", outcomes(shop, options.ask_token));

  // The state machine alone makes these safe to repeat.
  const auto advance = [&shop](const Request& request) {
    return to_json(shop.advance(order_id_in(request), request.matches[2]));
  };
  server.Post("/orders/(\\d{1,18})/(ship|confirm)", answer(200, advance));
  add_reads(server, shop);
}

}  // namespace shop
