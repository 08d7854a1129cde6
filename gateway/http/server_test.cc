#include "gateway/http/server.h"

#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/synchronization/notification.h"
#include "common/status_testing.h"
#include "gateway/http/test_client.h"

namespace tenon::gateway::http {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;

// /stream begins a stream and keeps it open; any other path echoes.
class ServerTest : public ::testing::Test {
 protected:
  ~ServerTest() override {
    if (server_ != nullptr) server_->Stop();
  }

  int Start(const Limits& limits = {}) {
    server_ = Server::Listen("127.0.0.1", 0, limits).value();
    const auto handle = [this](const Request& request, auto exchange) {
      if (request.path != "/stream") {
        return exchange->Respond({.body = request.path + " " + request.body});
      }
      exchange->BeginStream();
      exchange->OnAbandoned([this] { abandoned_.Notify(); });
      streams_.push_back(std::move(exchange));
    };
    const auto refuse = [](int status, std::string_view message) {
      return Response{.status = status, .body = std::string(message)};
    };
    server_->Start({handle, refuse}, [] {});
    return server_->port();
  }

  void WriteToStreams(std::string events, bool end) {
    server_->Post([this, events = std::move(events), end] {
      for (const auto& stream : streams_) {
        stream->Write(events);
        if (end) stream->EndStream();
      }
    });
  }

  bool StreamIsAbandoned() {
    return abandoned_.WaitForNotificationWithTimeout(absl::Seconds(20));
  }

  std::unique_ptr<Server> server_;
  std::vector<std::shared_ptr<Exchange>> streams_;
  absl::Notification abandoned_;
};

TEST_F(ServerTest, AnswersPipelinedRequestsInOrder) {
  TestClient client(Start());
  client.Send(
      "GET /a?query HTTP/1.1\r\n\r\n"
      "HEAD /b HTTP/1.1\r\n\r\n"
      "POST /c HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
      "2\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n"
      "GET /d HTTP/1.1\r\nConnection: close\r\n\r\n");
  EXPECT_EQ(client.ReadReply().body, "/a ");
  EXPECT_THAT(client.ReadHead().head, HasSubstr("Content-Length: 3"));
  const Reply after_head = client.ReadReply();
  EXPECT_EQ(after_head.status, 200);
  EXPECT_EQ(after_head.body, "/c hello");
  EXPECT_THAT(client.ReadUntilClosed(), EndsWith("close\r\n\r\n/d "));
}

TEST_F(ServerTest, TakesARequestByteByByte) {
  TestClient client(Start());
  for (const char byte :
       std::string("POST /a HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi")) {
    client.Send({&byte, 1});
    // A round trip on another connection lets the server see the byte alone.
    ASSERT_EQ(TestClient(server_->port()).Get("/").status, 200);
  }
  EXPECT_EQ(client.ReadReply().body, "/a hi");
}

TEST_F(ServerTest, InvitesTheBodyWhenAsked) {
  TestClient client(Start());
  client.Send(
      "POST /a HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n");
  EXPECT_EQ(client.ReadHead().status, 100);
  client.Send("hi");
  EXPECT_EQ(client.ReadReply().body, "/a hi");
}

TEST_F(ServerTest, SendsAResponseLargerThanTheLimitOnStreams) {
  TestClient client(Start({.max_unread_bytes = 1000}));
  const std::string body(20 << 20, 'x');
  client.Post("/a", body);
  EXPECT_TRUE(client.ReadReply().body == "/a " + body);
}

TEST_F(ServerTest, RefusesWhatIsMalformedOrTooLarge) {
  const int port = Start({.max_body_bytes = 1000, .max_arriving_bytes = 500});
  const std::string post = "POST / HTTP/1.1\r\n";
  const std::string chunked = post + "Transfer-Encoding: chunked\r\n\r\n";
  const std::string filler(100000, 'a');
  const std::pair<std::string, int> cases[] = {
      {"\x16\x03\x01 hello\r\n\r\n", 400},
      {post + "Content-Length: -1\r\n\r\n", 400},
      {post + "Content-Length: 1\r\nContent-Length: 2\r\n\r\n", 400},
      {post + "Content-Length: 100000\r\n\r\n" + filler, 413},
      {chunked + "1001\r\n", 413},
      {post + "Name: " + filler, 431},
      {"GET /" + filler, 431},
      {chunked + "1;" + filler, 400},
      {post + "Content-Length: 900\r\n\r\n" + filler.substr(0, 600), 429},
  };
  for (const auto& [request, status] : cases) {
    TestClient client(port);
    client.Send(request);
    EXPECT_EQ(client.ReadReply().status, status) << request.substr(0, 80);
    EXPECT_EQ(client.ReadUntilClosed(), "");
  }
  EXPECT_EQ(TestClient(port).Get("/").status, 200);
}

TEST_F(ServerTest, GivesUpOnAnUnfinishedRequest) {
  TestClient client(Start({.client_timeout = absl::Milliseconds(500)}));
  // The first request makes sure that the second has arrived in time.
  client.Send("GET / HTTP/1.1\r\n\r\nGET / HTTP/1.1\r\nHo");
  EXPECT_EQ(client.ReadReply().status, 200);
  EXPECT_EQ(client.ReadReply().status, 408);
}

TEST_F(ServerTest, HoldsManyStreamsAndReusesTheirConnections) {
  const int port = Start();
  std::deque<TestClient> clients;
  for (int i = 0; i < 1500; ++i) {
    clients.emplace_back(port).Post("/stream", "");
    ASSERT_THAT(clients.back().ReadHead().head, HasSubstr("text/event-stream"));
  }
  WriteToStreams("first", /*end=*/false);
  for (TestClient& client : clients) ASSERT_EQ(client.ReadChunk(), "first");
  WriteToStreams("last", /*end=*/true);
  for (TestClient& client : clients) {
    ASSERT_EQ(client.ReadChunk(), "last");
    ASSERT_EQ(client.ReadChunk(), "");
    ASSERT_EQ(client.Get("/next").body, "/next ");
  }
}

TEST_F(ServerTest, StreamsWithoutChunksToAnOldClient) {
  TestClient client(Start());
  client.Send("GET /stream HTTP/1.0\r\n\r\n");
  ASSERT_EQ(client.ReadHead().status, 200);
  WriteToStreams("plain", /*end=*/true);
  EXPECT_EQ(client.ReadUntilClosed(), "plain");
}

TEST_F(ServerTest, NoticesAClientLeaveBehindPipelinedBytes) {
  TestClient client(Start());
  client.Post("/stream", "");
  ASSERT_EQ(client.ReadHead().status, 200);
  client.Send(std::string(1 << 20, 'x'));
  client.Close();
  EXPECT_TRUE(StreamIsAbandoned());
}

TEST_F(ServerTest, SaysWhyItCannotListen) {
  EXPECT_THAT(Server::Listen("127.0.0.1", Start(), {}),
              FailsWith(absl::StatusCode::kUnavailable, "already in use"));
  EXPECT_THAT(Server::Listen("127.0.0.1", 70000, {}), IsInvalid("70000"));
}

}  // namespace
}  // namespace tenon::gateway::http
