// Messages and file descriptors over Unix sockets. All calls block, and fail
// without a signal if the other end has closed.

#ifndef TENON_SCHEDULER_GRAMMAR_SOCKET_H_
#define TENON_SCHEDULER_GRAMMAR_SOCKET_H_

#include <array>
#include <utility>

#include "google/protobuf/message_lite.h"

namespace tenon::scheduler::grammar {

// Owns a file descriptor, or -1, with which every call below fails.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept
      : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }

 private:
  int number_;
};

// Two connected sockets, or -1 twice.
std::array<Descriptor, 2> SocketPair();

bool SendMessage(int socket, const google::protobuf::MessageLite& message);
bool ReceiveMessage(int socket, google::protobuf::MessageLite& message);

bool SendDescriptor(int socket, int descriptor);
Descriptor ReceiveDescriptor(int socket);

}  // namespace tenon::scheduler::grammar

#endif  // TENON_SCHEDULER_GRAMMAR_SOCKET_H_
