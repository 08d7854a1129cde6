#include "benchmarks/bench/http_client.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <unordered_map>
#include <utility>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "curl/curl.h"

namespace tenon::bench {
namespace {

using Clock = std::chrono::steady_clock;

// A burst of new requests must not keep the loop from timing responses.
constexpr int kMaxStartsPerRound = 32;

struct Transfer {
  int HttpStatus() const {
    long code = 0;
    curl_easy_getinfo(easy.get(), CURLINFO_RESPONSE_CODE, &code);
    return static_cast<int>(code);
  }

  std::unique_ptr<Exchange> exchange;
  HttpRequest request;
  absl::Status data_status;
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy{curl_easy_init(),
                                                           curl_easy_cleanup};
};

size_t OnBody(char* data, size_t, size_t size, Transfer* transfer) {
  transfer->data_status =
      transfer->exchange->OnData(transfer->HttpStatus(), {data, size});
  return transfer->data_status.ok() ? size : CURL_WRITEFUNC_ERROR;
}

// The message leaves out times and counts, so that equal causes read the same.
absl::Status OutcomeOf(const Transfer& transfer, CURLcode code) {
  if (code == CURLE_OK || !transfer.data_status.ok()) {
    return transfer.data_status;
  }
  if (code == CURLE_OPERATION_TIMEDOUT) {
    return absl::DeadlineExceededError(
        absl::StrCat("no complete answer within ",
                     absl::FormatDuration(transfer.request.timeout)));
  }
  long os_error = 0;
  long request_size = 0;
  curl_easy_getinfo(transfer.easy.get(), CURLINFO_OS_ERRNO, &os_error);
  curl_easy_getinfo(transfer.easy.get(), CURLINFO_REQUEST_SIZE, &request_size);
  std::string message = curl_easy_strerror(code);
  if (os_error != 0) {
    message = absl::ErrnoToStatus(os_error, message).message();
  }
  return request_size == 0 ? absl::UnavailableError(message)
                           : absl::AbortedError(message);
}

// libcurl's built-in path is that of the machine that built it.
const char* CertificateFile() {
  for (const char* path : std::array<const char*, 3>{
           std::getenv("SSL_CERT_FILE"), "/etc/ssl/certs/ca-certificates.crt",
           "/etc/pki/tls/certs/ca-bundle.crt"}) {
    if (path != nullptr && access(path, R_OK) == 0) return path;
  }
  return nullptr;
}

// Drives libcurl from epoll, so that a round costs nothing for idle streams.
class CurlClient final : public HttpClient {
 public:
  // Takes ownership of the two descriptors.
  CurlClient(int epoll, int wake, int64_t max_in_flight,
             std::string_view api_key)
      : epoll_(epoll), wake_(wake), max_in_flight_(max_in_flight) {
    headers_ = curl_slist_append(headers_, "Content-Type: application/json");
    // Otherwise a large body waits a round trip for "100 Continue".
    headers_ = curl_slist_append(headers_, "Expect:");
    if (!api_key.empty()) {
      headers_ = curl_slist_append(
          headers_, absl::StrCat("Authorization: Bearer ", api_key).c_str());
    }
    curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, Watch);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, SetTimer);
    curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
    curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, long{max_in_flight});
    Watch(nullptr, wake_, CURL_POLL_IN, this, nullptr);
    thread_ = std::thread([this] { Loop(); });
  }

  ~CurlClient() override {
    Shutdown();
    Signal([this] { quit_ = true; });
    thread_.join();
    curl_multi_cleanup(multi_);
    curl_slist_free_all(headers_);
    close(epoll_);
    close(wake_);
  }

  void Submit(std::unique_ptr<Exchange> exchange) override {
    Signal([&] { waiting_.push_back(std::move(exchange)); });
  }
  void Shutdown() override {
    Signal([this] { shut_down_ = true; });
  }

 private:
  template <typename Change>
  void Signal(Change change) {
    const std::lock_guard lock(mutex_);
    change();
    eventfd_write(wake_, 1);
  }

  static int Watch(CURL*, curl_socket_t socket, int what, CurlClient* client,
                   void*) {
    epoll_event event{.data = {.fd = socket}};
    if (what == CURL_POLL_REMOVE) {
      epoll_ctl(client->epoll_, EPOLL_CTL_DEL, socket, &event);
      return 0;
    }
    if (what & CURL_POLL_IN) event.events |= EPOLLIN;
    if (what & CURL_POLL_OUT) event.events |= EPOLLOUT;
    if (epoll_ctl(client->epoll_, EPOLL_CTL_MOD, socket, &event) != 0) {
      epoll_ctl(client->epoll_, EPOLL_CTL_ADD, socket, &event);
    }
    return 0;
  }

  static int SetTimer(CURLM*, long milliseconds, CurlClient* client) {
    client->timer_.reset();
    if (milliseconds >= 0) {
      client->timer_ = Clock::now() + std::chrono::milliseconds(milliseconds);
    }
    return 0;
  }

  void Loop() {
    while (true) {
      std::deque<std::unique_ptr<Exchange>> taken;
      std::unique_lock lock(mutex_);
      const bool cancel = shut_down_;
      const bool quit = quit_;
      if (cancel) taken.swap(waiting_);
      while (!waiting_.empty() && taken.size() < kMaxStartsPerRound &&
             taken.size() + transfers_.size() < max_in_flight_) {
        taken.push_back(std::move(waiting_.front()));
        waiting_.pop_front();
      }
      lock.unlock();

      for (std::unique_ptr<Exchange>& exchange : taken) {
        cancel ? exchange->OnEnd(absl::CancelledError(), 0)
               : Start(std::move(exchange));
      }
      while (cancel && !transfers_.empty()) {
        End(transfers_.begin()->first, absl::CancelledError());
      }
      if (quit) return;
      // After a start the timer is due, so this does not block.
      Poll();
    }
  }

  void Start(std::unique_ptr<Exchange> exchange) {
    auto transfer = std::make_unique<Transfer>();
    transfer->request = exchange->Begin();
    transfer->exchange = std::move(exchange);
    const HttpRequest& request = transfer->request;
    CURL* easy = transfer->easy.get();
    CHECK(easy != nullptr);
    curl_easy_setopt(easy, CURLOPT_URL, request.url.c_str());
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers_);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS,
                     long{absl::ToInt64Milliseconds(request.timeout)});
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, OnBody);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer.get());
    if (certificates_) curl_easy_setopt(easy, CURLOPT_CAINFO, certificates_);
    if (!request.body.empty()) {
      curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request.body.c_str());
    }
    transfers_[easy] = std::move(transfer);
    CHECK_EQ(curl_multi_add_handle(multi_, easy), CURLM_OK);
  }

  void Poll() {
    int64_t wait_ms = -1;
    if (timer_) {
      const auto left =
          std::chrono::ceil<std::chrono::milliseconds>(*timer_ - Clock::now());
      wait_ms = std::clamp<int64_t>(left.count(), 0, 60'000);
    }
    std::array<epoll_event, 256> events;
    const int count = epoll_wait(epoll_, events.data(), events.size(), wait_ms);
    int running = 0;
    for (int i = 0; i < count; ++i) {
      const int socket = events[i].data.fd;
      if (eventfd_t ignored = 0; socket == wake_) {
        eventfd_read(wake_, &ignored);
        continue;
      }
      // With no flags, libcurl finds out for itself what the socket allows.
      curl_multi_socket_action(multi_, socket, 0, &running);
      EndFinished();
    }
    if (timer_ && Clock::now() >= *timer_) {
      timer_.reset();
      curl_multi_socket_action(multi_, CURL_SOCKET_TIMEOUT, 0, &running);
      EndFinished();
    }
  }

  void EndFinished() {
    int left = 0;
    while (const CURLMsg* message = curl_multi_info_read(multi_, &left)) {
      CURL* easy = message->easy_handle;
      End(easy, OutcomeOf(*transfers_.at(easy), message->data.result));
    }
  }

  void End(CURL* easy, const absl::Status& outcome) {
    const auto entry = transfers_.extract(easy);
    entry.mapped()->exchange->OnEnd(outcome, entry.mapped()->HttpStatus());
    curl_multi_remove_handle(multi_, easy);
  }

  const int epoll_;
  const int wake_;
  const size_t max_in_flight_;
  const char* const certificates_ = CertificateFile();
  curl_slist* headers_ = nullptr;

  // Used only by the thread.
  CURLM* const multi_ = curl_multi_init();
  std::unordered_map<CURL*, std::unique_ptr<Transfer>> transfers_;
  std::optional<Clock::time_point> timer_;

  std::mutex mutex_;  // Guards the next three.
  std::deque<std::unique_ptr<Exchange>> waiting_;
  bool shut_down_ = false;
  bool quit_ = false;

  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpClient>> HttpClient::Create(
    int64_t max_in_flight, std::string_view api_key) {
  if (const CURLcode code = curl_global_init(CURL_GLOBAL_DEFAULT)) {
    return absl::InternalError(curl_easy_strerror(code));
  }
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  const int epoll = epoll_create1(EPOLL_CLOEXEC);
  if (epoll < 0) return absl::ErrnoToStatus(errno, "epoll_create1");
  const int wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  if (wake < 0) {
    absl::Status status = absl::ErrnoToStatus(errno, "eventfd");
    close(epoll);
    return status;
  }
  return std::make_unique<CurlClient>(epoll, wake, max_in_flight, api_key);
}

}  // namespace tenon::bench
