#ifndef TENON_GATEWAY_HTTP_SOCKET_CONVERSATION_H_
#define TENON_GATEWAY_HTTP_SOCKET_CONVERSATION_H_

#include <memory>
#include <optional>

#include "boost/asio/io_context.hpp"
#include "boost/asio/ip/tcp.hpp"
#include "gateway/generation/task_queue.h"
#include "gateway/http/conversation.h"
#include "gateway/http/tls.h"

namespace tenon::gateway::http {

// Starts a conversation on an accepted socket; it keeps itself alive until it
// is closed. With `tls`, the handshake's arithmetic runs on `handshakes`, where
// it delays no stream. The references must outlive the running of `context`.
std::shared_ptr<Conversation> Converse(ServerState& server,
                                       boost::asio::io_context& context,
                                       boost::asio::ip::tcp::socket socket,
                                       const std::optional<TlsContext>& tls,
                                       TaskQueue& handshakes);

}  // namespace tenon::gateway::http

#endif  // TENON_GATEWAY_HTTP_SOCKET_CONVERSATION_H_
