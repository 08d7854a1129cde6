#include "gateway/http/server.h"

#include <sys/resource.h>

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "absl/log/log.h"
#include "boost/asio/io_context.hpp"
#include "boost/asio/ip/tcp.hpp"
#include "boost/asio/post.hpp"
#include "boost/asio/steady_timer.hpp"
#include "common/status.h"
#include "gateway/http/conversation.h"

namespace tenon::gateway::http {
namespace {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;
using ErrorCode = boost::system::error_code;

constexpr std::chrono::milliseconds kTickPeriod(200);

class SocketConversation : public Conversation {
 public:
  SocketConversation(ServerState& server, asio::io_context& context,
                     Tcp::socket socket)
      : Conversation(server), context_(context), socket_(std::move(socket)) {}

  // A read is always pending, so a client that leaves is noticed at once.
  void Read() {
    socket_.async_read_some(
        asio::buffer(buffer_),
        [this, self = shared_from_this()](ErrorCode error, size_t size) {
          if (error) return OnEndOfInput();
          OnInput({buffer_, size});
          if (!abandoned()) Read();
        });
  }

 private:
  // All that is written while one batch of tokens is handled goes out in one
  // system call.
  void ScheduleFlush() override {
    if (std::exchange(flush_scheduled_, true)) return;
    asio::post(context_, [this, self = shared_from_this()] {
      flush_scheduled_ = false;
      Flush();
    });
  }

  std::optional<size_t> Send(std::string_view bytes) override {
    if (awaiting_room_) return 0;
    ErrorCode error;
    const size_t taken = socket_.write_some(asio::buffer(bytes), error);
    if (error && error != asio::error::would_block) return std::nullopt;
    if (taken < bytes.size()) {
      awaiting_room_ = true;
      socket_.async_wait(Tcp::socket::wait_write,
                         [this, self = shared_from_this()](ErrorCode) {
                           awaiting_room_ = false;
                           Flush();
                         });
    }
    return taken;
  }

  void EndOutput() override {
    ErrorCode error;
    if (socket_.shutdown(Tcp::socket::shutdown_send, error)) Close();
  }

  void CloseSocket() override { const Tcp::socket closing(std::move(socket_)); }

  asio::io_context& context_;
  Tcp::socket socket_;
  bool flush_scheduled_ = false;
  bool awaiting_room_ = false;
  char buffer_[8192];
};

void RaiseOpenFileLimit() {
  rlimit limit = {};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

class Server::Impl {
 public:
  // Throws if it cannot listen.
  Impl(const std::string& host, int port, const Limits& limits)
      : state_{limits},
        acceptor_(context_, Tcp::resolver(context_)
                                .resolve(host, std::to_string(port))
                                .begin()
                                ->endpoint()),
        port_(acceptor_.local_endpoint().port()) {}

  int port() const { return port_; }

  void Start(Handler handler, std::function<void()> on_tick) {
    state_.handler = std::move(handler);
    on_tick_ = std::move(on_tick);
    Post([this] { Tick(); });
    thread_ = std::thread([this] { context_.run(); });
  }

  void Stop() {
    context_.stop();
    if (thread_.joinable()) thread_.join();
  }

  void Post(absl::AnyInvocable<void()> task) {
    asio::post(context_, std::move(task));
  }

 private:
  void Accept() {
    accepting_ = true;
    acceptor_.async_accept([this](ErrorCode error, Tcp::socket socket) {
      if (error) {
        // The next tick tries again; at once, it would spin.
        LOG_EVERY_N_SEC(WARNING, 10)
            << "Cannot accept a connection: " << error.message();
        accepting_ = false;
        return;
      }
      Adopt(std::move(socket));
      Accept();
    });
  }

  void Adopt(Tcp::socket socket) {
    ErrorCode error;
    if (socket.set_option(Tcp::no_delay(true), error) ||
        socket.non_blocking(true, error)) {
      return;
    }
    const auto conversation = std::make_shared<SocketConversation>(
        state_, context_, std::move(socket));
    conversations_.push_back(conversation);
    conversation->Read();
  }

  void Tick() {
    if (!accepting_) Accept();
    const auto now = Conversation::Clock::now();
    std::erase_if(conversations_, [&](const auto& entry) {
      const std::shared_ptr<Conversation> conversation = entry.lock();
      if (conversation != nullptr) conversation->EnforceDeadline(now);
      return conversation == nullptr;
    });
    on_tick_();
    timer_.expires_after(kTickPeriod);
    timer_.async_wait([this](ErrorCode) { Tick(); });
  }

  ServerState state_;
  std::function<void()> on_tick_;
  asio::io_context context_{/*concurrency_hint=*/1};
  asio::steady_timer timer_{context_};
  Tcp::acceptor acceptor_;
  int port_;
  bool accepting_ = false;
  // Each is owned by its pending operations and by whoever is answering it.
  std::vector<std::weak_ptr<Conversation>> conversations_;
  std::thread thread_;
};

absl::StatusOr<std::unique_ptr<Server>> Server::Listen(const std::string& host,
                                                       int port,
                                                       const Limits& limits) {
  if (port < 0 || port > 65535) {
    return InvalidArgument("port ", port, " is not from 0 to 65535");
  }
  RaiseOpenFileLimit();
  try {
    return std::unique_ptr<Server>(
        new Server(std::make_unique<Impl>(host, port, limits)));
  } catch (const boost::system::system_error& error) {
    return absl::UnavailableError(
        absl::StrCat("cannot listen on ", host, ":", port, ": ",
                     error.code().message(), "; choose another host or port"));
  }
}

Server::Server(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}

Server::~Server() { Stop(); }

int Server::port() const { return impl_->port(); }

void Server::Start(Handler handler, std::function<void()> on_tick) {
  impl_->Start(std::move(handler), std::move(on_tick));
}

void Server::Stop() { impl_->Stop(); }

void Server::Post(absl::AnyInvocable<void()> task) {
  impl_->Post(std::move(task));
}

}  // namespace tenon::gateway::http
