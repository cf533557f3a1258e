#include "daemon/web/http.hpp"

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <boost/url/authority_view.hpp>
#include <boost/url/parse.hpp>
#include <deque>

#include "daemon/io/log.hpp"
#include "daemon/io/tcp.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"

namespace oneq {
namespace {

using namespace std::chrono_literals;
namespace http = boost::beast::http;
using boost::asio::ip::tcp;
using boost::system::error_code;
using Clock = std::chrono::steady_clock;

constexpr std::uint32_t largest_request = 8U << 10U;
constexpr std::size_t most_visits = 128;
constexpr Seconds time_to_ask = 5s;
constexpr Seconds time_to_answer = 30s;

WebAnswer complaint(http::status status, std::string_view text) {
  return {fmt::format("{}\n", text), "text/plain; charset=utf-8", static_cast<unsigned>(status)};
}

/// One connection, which carries one request.
class Visit : public std::enable_shared_from_this<Visit> {
 public:
  using Request = http::request<http::empty_body>;
  struct Handlers {
    std::function<void(Visit&, const Request&)> on_request;
    std::function<void()> on_end;
  };

  Visit(Loop& loop, tcp::socket socket, Handlers handlers)
      : socket_(std::move(socket)), handlers_(std::move(handlers)), deadline_(loop, [this] { run_out_of_time(); }) {}

  void start() {
    parser_.header_limit(largest_request);
    parser_.body_limit(0);
    deadline_.fire_in(time_to_ask);
    http::async_read_header(socket_, buffer_, parser_, then(&Visit::take_request));
  }

  void answer(WebAnswer answer) {
    if (std::exchange(is_answered_, true)) return;
    work = {};
    response_.result(answer.status);
    response_.keep_alive(false);
    response_.set(http::field::content_type, std::string(answer.type));
    response_.set(http::field::allow, "GET, HEAD");
    response_.set(http::field::cache_control, "no-store");
    response_.set("X-Content-Type-Options", "nosniff");
    response_.set("Content-Security-Policy",
                  "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
                  "base-uri 'none'; form-action 'none'; frame-ancestors 'none'");
    response_.content_length(answer.body.size());
    if (parser_.get().method() != http::verb::head) response_.body() = std::move(answer.body);
    deadline_.fire_in(time_to_answer);
    http::async_write(socket_, response_, then(&Visit::take_leave));
  }

  void end() {
    const auto until_done = shared_from_this();
    error_code ignored;
    socket_.close(ignored);
    deadline_.cancel();
    work = {};
    handlers_.on_end();
  }

  [[nodiscard]] std::string own_address() const {
    error_code ignored;
    return address_text(socket_.local_endpoint(ignored).address());
  }

  WebWork work;

 private:
  /// The operation keeps the buffers alive; once the visit has ended, it leads to nothing more.
  std::function<void(const error_code&, std::size_t)> then(void (Visit::*step)(const error_code&)) {
    return [self = shared_from_this(), step](const error_code& error, std::size_t /*size*/) {
      if (self->socket_.is_open()) (*self.*step)(error);
    };
  }

  void take_request(const error_code& error) {
    using Status = http::status;
    if (is_answered_) return;
    if (error == http::error::end_of_stream) return end();
    if (error == http::error::header_limit || error == http::error::buffer_overflow)
      return answer(complaint(Status::request_header_fields_too_large, "a request may be 8 kB long"));
    if (error == http::error::body_limit || (!error && !parser_.is_done()))
      return answer(complaint(Status::payload_too_large, "a request may have no body"));
    if (error) return answer(complaint(Status::bad_request, "this is not HTTP: " + error.message()));
    has_asked_ = true;
    deadline_.fire_in(time_to_answer);
    handlers_.on_request(*this, parser_.get());
  }

  /// Closing with input unread would reset the connection, and the answer might be lost with it.
  void take_leave(const error_code& error) {
    if (error) return end();
    error_code ignored;
    socket_.shutdown(tcp::socket::shutdown_send, ignored);
    deadline_.fire_in(2s);
    discard_input({});
  }

  void discard_input(const error_code& error) {
    if (error) return end();
    if (blocks_to_discard_-- > 0) socket_.async_read_some(boost::asio::buffer(discarded_), then(&Visit::discard_input));
  }

  void run_out_of_time() {
    if (is_answered_) return end();
    answer(has_asked_ ? complaint(http::status::service_unavailable, "the server is too busy")
                      : complaint(http::status::request_timeout, "the request took too long to arrive"));
  }

  tcp::socket socket_;
  Handlers handlers_;
  Timer deadline_;
  boost::beast::flat_buffer buffer_{std::size_t{2} * largest_request};
  http::request_parser<http::empty_body> parser_;
  http::response<http::string_body> response_;
  std::array<char, 1U << 14U> discarded_{};
  int blocks_to_discard_ = 64;
  bool has_asked_ = false;
  bool is_answered_ = false;
};

}  // namespace

class HttpServer::Engine {
 public:
  Engine(Loop& loop, const std::string& address, Names names, Route route)
      : loop_(loop),
        names_(std::move(names)),
        route_(std::move(route)),
        pace_(loop, [this] { work(); }),
        listener_(loop, address, [this](tcp::socket socket) { accept(std::move(socket)); }) {}

  [[nodiscard]] std::string address() const { return listener_.address(); }

 private:
  void accept(tcp::socket socket) {
    // The oldest makes way, so that connections which say nothing keep nobody out.
    if (visits_.size() >= most_visits) visits_.begin()->second->end();
    const std::uint64_t id = next_id_++;
    Visit::Handlers handlers{[this, id](Visit& visit, const Visit::Request& request) { take(id, visit, request); },
                             [this, id] {
                               std::erase(waiting_, id);
                               visits_.erase(id);
                             }};
    visits_[id] = std::make_shared<Visit>(loop_, std::move(socket), std::move(handlers));
    visits_[id]->start();
  }

  /// A page elsewhere can point a name of its own at this address, and would then be allowed to read the answers.
  [[nodiscard]] bool is_expected(const boost::urls::authority_view& authority, const Visit& visit) const {
    const std::string host = lower(authority.host_address());
    return contains(std::array{"localhost", "127.0.0.1", "::1"}, host) || host == visit.own_address() ||
           std::ranges::any_of(names_, [&](const std::string& name) { return equal_ignoring_case(name, host); });
  }

  void take(std::uint64_t id, Visit& visit, const Visit::Request& request) {
    using Status = http::status;
    const auto authority = boost::urls::parse_authority(request[http::field::host]);
    const auto target = boost::urls::parse_origin_form(request.target());
    if (request.count(http::field::host) != 1 || !authority || authority->has_userinfo() || !target)
      return visit.answer(complaint(Status::bad_request, "a request needs a well-formed path, and one Host"));
    if (!is_expected(*authority, visit))
      return visit.answer(complaint(Status::misdirected_request, "this Host is not expected; --web-names adds one"));
    if (request.method() != http::verb::get && request.method() != http::verb::head)
      return visit.answer(complaint(Status::method_not_allowed, "nothing can be changed here"));
    WebQuestion question{target->path()};
    for (const auto& parameter : target->params()) question.query[parameter.key] = parameter.value;
    visit.work = [this, question = std::move(question), rest = WebWork()]() mutable {
      if (!rest) rest = route_(question);
      return rest ? rest() : complaint(Status::not_found, "there is no such page");
    };
    waiting_.push_back(id);
    plan_work();
  }

  void plan_work() {
    if (!waiting_.empty()) pace_.fire_within(std::max(std::chrono::ceil<Milliseconds>(rested_ - Clock::now()), 0ms));
  }

  /// Requests take turns, so that a long search does not hold up the metrics.
  void work() {
    if (waiting_.empty()) return;
    const Clock::time_point began = Clock::now();
    const std::uint64_t id = waiting_.front();
    waiting_.pop_front();
    Visit& visit = *visits_.at(id);
    std::optional<WebAnswer> answer;
    try {
      if (visit.work) answer = visit.work();
    } catch (const Refusal& refusal) {
      answer = complaint(http::status::bad_request, refusal.what());
    } catch (const std::exception& error) {
      log_problem("the status page: {}", error.what());
      answer = complaint(http::status::internal_server_error, "the server's log says what went wrong");
    }
    if (answer) visit.answer(std::move(*answer));
    if (visit.work) waiting_.push_back(id);
    rested_ = Clock::now() + 4 * (Clock::now() - began);
    plan_work();
  }

  Loop& loop_;
  Names names_;
  Route route_;
  /// Oldest first.
  std::map<std::uint64_t, std::shared_ptr<Visit>> visits_;
  std::uint64_t next_id_ = 0;
  std::deque<std::uint64_t> waiting_;
  Clock::time_point rested_{};
  Timer pace_;
  TcpListener listener_;
};

HttpServer::HttpServer(Loop& loop, const std::string& address, Names names, Route route)
    : engine_(std::make_unique<Engine>(loop, address, std::move(names), std::move(route))) {}

HttpServer::~HttpServer() = default;

std::string HttpServer::address() const { return engine_->address(); }

}  // namespace oneq
