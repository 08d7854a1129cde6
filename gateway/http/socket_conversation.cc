#include "gateway/http/socket_conversation.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "boost/asio/post.hpp"

namespace tenon::gateway::http {
namespace {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;
using ErrorCode = boost::system::error_code;

class SocketConversation : public Conversation {
 public:
  SocketConversation(ServerState& server, asio::io_context& context,
                     Tcp::socket socket)
      : Conversation(server), context_(context), socket_(std::move(socket)) {}

  void Start() {
    ErrorCode error;
    if (socket_.set_option(Tcp::no_delay(true), error) ||
        socket_.non_blocking(true, error)) {
      return Close();
    }
    Read();
  }

 protected:
  // A read is always pending, so a client that leaves is noticed at once.
  void Read() {
    if (closed()) return;
    socket_.async_read_some(
        asio::buffer(buffer_),
        [this, self = shared_from_this()](ErrorCode error, size_t size) {
          if (error || closed()) return OnEndOfInput();
          OnBytes({buffer_, size});
        });
  }

  // `bytes` stay valid until the next Read().
  virtual void OnBytes(std::string_view bytes) {
    OnInput(bytes);
    Read();
  }

  virtual void OnRoom() { Flush(); }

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
                           if (!closed()) OnRoom();
                         });
    }
    return taken;
  }

  void EndOutput() override {
    ErrorCode error;
    if (socket_.shutdown(Tcp::socket::shutdown_send, error)) Close();
  }

  // All that is written while one batch of tokens is handled goes out in one
  // system call.
  void ScheduleFlush() override {
    if (std::exchange(flush_scheduled_, true)) return;
    asio::post(context_, [this, self = shared_from_this()] {
      flush_scheduled_ = false;
      Flush();
    });
  }

  asio::io_context& context() { return context_; }

 private:
  void CloseSocket() override { const Tcp::socket closing(std::move(socket_)); }

  asio::io_context& context_;
  Tcp::socket socket_;
  bool flush_scheduled_ = false;
  bool awaiting_room_ = false;
  char buffer_[8192];
};

class TlsConversation final : public SocketConversation {
 public:
  TlsConversation(ServerState& server, asio::io_context& context,
                  Tcp::socket socket, const TlsContext& tls,
                  TaskQueue& handshakes)
      : SocketConversation(server, context, std::move(socket)),
        tls_(tls),
        handshakes_(handshakes) {}

 private:
  static constexpr size_t kRecordBytes = size_t{16} << 10;
  // Only a client that provokes alerts and reads nothing gets this far.
  static constexpr size_t kMaxOutputBytes = 16 * kRecordBytes;

  void OnBytes(std::string_view bytes) override {
    if (!session_ && !in_clear_) {
      // A TLS record never starts with a letter, and an HTTP request does.
      in_clear_ = absl::ascii_isalpha(bytes.front());
      if (in_clear_) {
        Refuse({400, "this port takes TLS only; use https://"});
      } else {
        session_.emplace(tls_);
      }
    }
    if (in_clear_) return Read();
    if (!session_->established()) return Handshake(bytes);
    std::string plain;
    const bool goes_on = session_->Receive(bytes, plain);
    OnDecrypted(goes_on, plain);
  }

  // The session belongs to the other thread until it posts back.
  void Handshake(std::string_view bytes) {
    lent_ = true;
    handshakes_.Post([this, bytes, self = shared_from_this()]() mutable {
      std::string plain;
      const bool goes_on = !abandoned() && session_->Receive(bytes, plain);
      asio::post(context(), [this, goes_on, plain = std::move(plain),
                             self = std::move(self)] {
        lent_ = false;
        if (!closed()) OnDecrypted(goes_on, plain);
      });
    });
  }

  void OnDecrypted(bool goes_on, std::string_view plain) {
    // If a record is part sent, OnRoom() will take the rest with it.
    if (encrypted_ == 0 && !SendOutput()) return Close();
    if (session_->output().size() > kMaxOutputBytes) return Close();
    if (!plain.empty()) OnInput(plain);
    if (!goes_on) return OnEndOfInput();
    Read();
  }

  void OnRoom() override {
    if (lent_) return;
    if (session_ && encrypted_ == 0 && !SendOutput()) return Close();
    Flush();
  }

  // A record counts as taken once all of it has been sent.
  std::optional<size_t> Send(std::string_view bytes) override {
    if (in_clear_) return SocketConversation::Send(bytes);
    size_t taken = 0;
    while (taken < bytes.size()) {
      if (encrypted_ == 0) {
        encrypted_ = std::min(bytes.size() - taken, kRecordBytes);
        if (!session_->Encrypt(bytes.substr(taken, encrypted_))) {
          return std::nullopt;
        }
      }
      if (!SendOutput()) return std::nullopt;
      if (!session_->output().empty()) break;
      taken += std::exchange(encrypted_, 0);
    }
    return taken;
  }

  // False after an error.
  bool SendOutput() {
    std::string& output = session_->output();
    if (output.empty()) return true;
    const std::optional<size_t> taken = SocketConversation::Send(output);
    output.erase(0, taken.value_or(0));
    return taken.has_value();
  }

  void EndOutput() override {
    if (session_) {
      session_->End();
      if (!SendOutput()) return Close();
    }
    SocketConversation::EndOutput();
  }

  const TlsContext& tls_;
  TaskQueue& handshakes_;
  // Made at the first byte, so that a silent connection costs little.
  std::optional<TlsSession> session_;
  bool lent_ = false;
  // Whether the client speaks plain HTTP, in which it is then refused.
  bool in_clear_ = false;
  // How many of the bytes offered to Send() are in the session's output.
  size_t encrypted_ = 0;
};

}  // namespace

std::shared_ptr<Conversation> Converse(ServerState& server,
                                       asio::io_context& context,
                                       Tcp::socket socket,
                                       const std::optional<TlsContext>& tls,
                                       TaskQueue& handshakes) {
  std::shared_ptr<SocketConversation> conversation;
  if (tls) {
    conversation = std::make_shared<TlsConversation>(
        server, context, std::move(socket), *tls, handshakes);
  } else {
    conversation = std::make_shared<SocketConversation>(server, context,
                                                        std::move(socket));
  }
  conversation->Start();
  return conversation;
}

}  // namespace tenon::gateway::http
