#include <httplib.h>
#include <sys/socket.h>

#include <csignal>
#include <iostream>
#include <thread>

#include "routes.hpp"

namespace shop {
namespace {

// Returns the port, which the system picks if --listen says 0.
int bind(httplib::Server& server, const Options& options) {
  server.new_task_queue = [] { return new httplib::ThreadPool{32}; };
  server.set_payload_max_length(16 * 1024).set_tcp_nodelay(true).set_keep_alive_timeout(2);

  // cpp-httplib would share the port with another shop, and queue only five connections.
  int listener = -1;
  server.set_socket_options([&listener](int socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    listener = socket;
  });
  int port = options.port;
  if (port == 0) {
    port = server.bind_to_any_port(options.host);
  } else if (!server.bind_to_port(options.host, port)) {
    port = -1;
  }
  if (port < 0 || listen(listener, SOMAXCONN) != 0) {
    throw std::runtime_error("cannot listen on the address of --listen; is it in use?");
  }
  return port;
}

void tidy_until_signalled(Shop& shop, const sigset_t& signals) {
  const timespec interval{.tv_sec = 60};
  while (sigtimedwait(&signals, nullptr, &interval) < 0) {
    try {
      shop.remove_expired_keys();
    } catch (const sql::Error& error) {
      std::cerr << "shop: " << error.what() << '\n';
    }
  }
}

void serve(const Options& options) {
  // Blocked before any thread starts, so that only the main thread takes them.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  Database database{options.database};
  Shop shop{database};
  httplib::Server server;
  add_routes(server, shop, options);
  const int port = bind(server, options);

  const std::jthread accepting{[&] { server.listen_after_bind(); }};
  // stop() does nothing until the server runs.
  while (!server.is_running()) std::this_thread::yield();
  std::cout << "shop: listening on http://" << options.host << ':' << port << std::endl;
  tidy_until_signalled(shop, signals);
  server.stop();
}

}  // namespace
}  // namespace shop

int main(int argc, char** argv) {
  try {
    shop::serve(shop::parse_options(argc, argv));
  } catch (const std::exception& error) {
    std::cerr << "shop: " << error.what() << '\n';
    return 1;
  }
}
