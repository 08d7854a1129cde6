#include "scheduler/grammar/socket.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace tenon::scheduler::grammar {
namespace {

// Precedes each message.
using Length = uint32_t;

bool ReceiveAll(int socket, char* data, size_t size) {
  while (size > 0) {
    const ssize_t count = TEMP_FAILURE_RETRY(recv(socket, data, size, 0));
    if (count <= 0) return false;
    data += count;
    size -= count;
  }
  return true;
}

// One byte, with room for one descriptor.
struct Envelope {
  char byte = 0;
  iovec body = {.iov_base = &byte, .iov_len = 1};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  msghdr header = {.msg_iov = &body,
                   .msg_iovlen = 1,
                   .msg_control = control,
                   .msg_controllen = sizeof(control)};
};

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::array<Descriptor, 2> SocketPair() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    return {Descriptor(), Descriptor()};
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

bool SendMessage(int socket, const google::protobuf::MessageLite& message) {
  std::string frame(sizeof(Length), 0);
  if (!message.AppendToString(&frame)) return false;
  const Length length = frame.size() - sizeof(Length);
  std::memcpy(frame.data(), &length, sizeof(length));
  for (std::string_view rest = frame; !rest.empty();) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        send(socket, rest.data(), rest.size(), MSG_NOSIGNAL));
    if (count <= 0) return false;
    rest.remove_prefix(count);
  }
  return true;
}

bool ReceiveMessage(int socket, google::protobuf::MessageLite& message) {
  constexpr Length kMaxLength = 256 << 20;
  Length length = 0;
  if (!ReceiveAll(socket, reinterpret_cast<char*>(&length), sizeof(length)) ||
      length > kMaxLength) {
    return false;
  }
  std::string body(length, 0);
  return ReceiveAll(socket, body.data(), length) &&
         message.ParseFromString(body);
}

bool SendDescriptor(int socket, int descriptor) {
  Envelope envelope;
  cmsghdr* const part = CMSG_FIRSTHDR(&envelope.header);
  part->cmsg_len = CMSG_LEN(sizeof(int));
  part->cmsg_level = SOL_SOCKET;
  part->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(part), &descriptor, sizeof(int));
  return TEMP_FAILURE_RETRY(sendmsg(socket, &envelope.header, MSG_NOSIGNAL)) ==
         1;
}

Descriptor ReceiveDescriptor(int socket) {
  Envelope envelope;
  int number = -1;
  if (TEMP_FAILURE_RETRY(recvmsg(socket, &envelope.header, 0)) == 1) {
    if (const cmsghdr* part = CMSG_FIRSTHDR(&envelope.header))
      std::memcpy(&number, CMSG_DATA(part), sizeof(int));
  }
  return Descriptor(number);
}

}  // namespace tenon::scheduler::grammar
