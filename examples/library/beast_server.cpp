// A Beast server with a guarded route and a guarded coroutine: beast_example PORT STORE_URL
#include <iostream>
#include <utility>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/write.hpp>

#include <onceguard/beast.hpp>

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using namespace std::chrono_literals;

namespace {

// Stands for a call to a warehouse.
asio::awaitable<int> reserve_stock() {
  static int reservations = 0;
  const auto executor = co_await asio::this_coro::executor;
  asio::steady_timer latency{executor, 50ms};
  co_await latency.async_wait(asio::use_awaitable);
  co_return ++reservations;
}

asio::awaitable<onceguard::BeastResponse> create_order(onceguard::Guard reservations,
                                                       const onceguard::BeastRequest& request) {
  const onceguard::Key cart{request.body()};
  const auto outcome = co_await onceguard::async_run(reservations, cart, reserve_stock);
  onceguard::BeastResponse response;
  response.result(outcome ? http::status::created : http::status::conflict);
  response.body() = outcome ? std::to_string(outcome.value()) : name_of(outcome.status);
  response.keep_alive(request.keep_alive());
  response.prepare_payload();
  co_return response;
}

asio::awaitable<void> serve(tcp::socket socket, onceguard::Route route,
                            onceguard::Guard reservations) {
  const std::string peer = socket.remote_endpoint().address().to_string();
  const auto handler = [&](const onceguard::BeastRequest& request) {
    return create_order(reservations, request);
  };
  boost::beast::flat_buffer buffer;
  for (bool keep_alive = true; keep_alive;) {
    onceguard::BeastRequest request;
    co_await http::async_read(socket, buffer, request, asio::use_awaitable);
    auto response = co_await onceguard::async_respond(route, request, peer, handler);
    co_await http::async_write(socket, response, asio::use_awaitable);
    keep_alive = response.keep_alive();
  }
}

asio::awaitable<void> accept(tcp::acceptor acceptor, onceguard::Store store) {
  const onceguard::Route route{store, onceguard::replay(24h).name("orders").wait(10s)};
  const onceguard::Guard reservations{store, "reservations"};
  for (;;) {
    tcp::socket socket = co_await acceptor.async_accept(asio::use_awaitable);
    asio::co_spawn(acceptor.get_executor(), serve(std::move(socket), route, reservations),
                   asio::detached);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: beast_example PORT STORE_URL\n";
    return 2;
  }
  asio::io_context context;
  const tcp::endpoint address{asio::ip::address_v4::loopback(),
                              static_cast<asio::ip::port_type>(std::stoi(argv[1]))};
  asio::co_spawn(context, accept({context, address}, onceguard::open_store(argv[2])),
                 [](const std::exception_ptr& error) { std::rethrow_exception(error); });
  context.run();
}
