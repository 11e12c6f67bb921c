#include "jobs/remote/remote_call.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <future>
#include <thread>

#include "base/system.h"
#include "engine/workers.h"
#include "values/cast.h"
#include "values/json/json.h"
#include "values/json/scanner.h"

namespace tarn::jobs {
namespace {

constexpr size_t kMostUnderWay = 8;
// A request takes no further row once it is this large, and no row may pass it alone.
constexpr size_t kFullRequestBytes = 5'000'000;
constexpr int kMostAttempts = 20;
constexpr Micros kFirstBackoff = 5 * kMillisecond;
constexpr Micros kLongestBackoff = 250 * kMillisecond;
constexpr auto kCheckEvery = std::chrono::milliseconds(20);
constexpr int kPassingStatuses[] = {408, 429, 500, 503, 504};

struct Response {
  int status = 0;
  std::string body;
};

struct Request {
  std::string body;
  size_t rows = 0;
  std::future<Response> response;
};

// The text of the member `key`, or empty if `body` is no JSON object that has it.
std::string_view MemberOf(std::string_view body, std::string_view key) {
  JsonScanner scanner(body);
  const std::string_view object = scanner.ReadValue();
  if (!object.starts_with('{') || scanner.Peek() != '\0' || !IsValidUtf8(body)) return {};
  std::string buffer;
  for (JsonItems members(object); members.Next();) {
    if (Unquoted(members.key(), buffer) == key) return members.value();
  }
  return {};
}

// Reads a value as TO_JSON_STRING writes it.
Status AppendReply(ColumnBuilder& out, std::string_view json, std::string& buffer) {
  const JsonKind kind = KindOfJson(json);
  const Type& type = out.type();
  if (kind == JsonKind::kNull) {
    out.AppendNull();
    return Ok();
  }
  if (type.Is(TypeKind::kJson) || (kind == JsonKind::kNumber && IsNumber(type.kind())) ||
      (kind == JsonKind::kBoolean && type.Is(TypeKind::kBool))) {
    return AppendParsed(out, json);
  }
  if (kind != JsonKind::kString) return Invalid("It is of another kind");
  const std::string_view text = Unquoted(json, buffer);
  if (!type.Is(TypeKind::kBytes)) return AppendParsed(out, text);
  const std::optional<std::string> bytes = FromBase64(text);
  if (!bytes) return Invalid("It is not base64");
  out.AppendText(*bytes);
  return Ok();
}

// The requests for one batch of rows.
class Exchange {
 public:
  explicit Exchange(const KernelCall& call)
      : call_(call),
        target_(*static_cast<const RemoteTarget*>(call.bound)),
        out_(call.result_type) {}

  Result<Column> Run() {
    const engine::Workers::Absence absence;
    std::deque<Request> under_way;
    while (next_row_ < call_.rows || !under_way.empty()) {
      while (next_row_ < call_.rows && under_way.size() < kMostUnderWay) {
        TARN_TRY(under_way.emplace_back(), NextRequest());
        TARN_CHECK(Send(under_way.back()));
      }
      TARN_TRY(const std::string body, Await(under_way.front()));
      TARN_CHECK(ReadReplies(body, under_way.front().rows));
      under_way.pop_front();
    }
    return out_.Finish();
  }

 private:
  Result<Request> NextRequest() {
    JsonObject head = target_.common;
    head["requestId"] = RandomHex(32);
    Request request{.body = ToText(head)};
    std::string& body = request.body;
    body.back() = ',';
    body += "\"calls\":[";
    do {
      const size_t start = body.size();
      body += request.rows++ == 0 ? "[" : ",[";
      for (size_t i = 0; i < call_.arguments.size(); ++i) {
        if (i > 0) body += ',';
        AppendAsJson(body, call_.arguments[i][next_row_]);
      }
      body += ']';
      if (body.size() - start > kFullRequestBytes) {
        return QueryError("The arguments of remote function {} pass 5 MB in one row", target_.name);
      }
    } while (++next_row_ < call_.rows && request.rows != target_.most_rows &&
             body.size() < kFullRequestBytes);
    body += "]}";
    return request;
  }

  Status Send(Request& request) const {
    TARN_CHECK(target_.cancellation.Check());
    const auto promise = std::make_shared<std::promise<Response>>();
    request.response = promise->get_future();
    Status sent = target_.endpoints.Send(
        target_.account, target_.endpoint, request.body,
        [promise](int status, std::string body) { promise->set_value({status, std::move(body)}); });
    if (!sent.Is(Reason::kAccessDenied)) return sent;
    return MakeError(
        Reason::kAccessDenied,
        "Access Denied: Received response code 403 from endpoint {}. Give the "
        "connection's service account, {}, the role roles/run.invoker on the function.",
        target_.endpoint, target_.account.email());
  }

  // The body of its successful response.
  Result<std::string> Await(Request& request) const {
    for (int attempt = 1;; ++attempt) {
      while (request.response.wait_for(kCheckEvery) != std::future_status::ready) {
        TARN_CHECK(target_.cancellation.Check());
      }
      Response response = request.response.get();
      if (response.status == 200) return std::move(response.body);
      if (attempt == kMostAttempts || std::ranges::count(kPassingStatuses, response.status) == 0) {
        return Failure(response);
      }
      std::this_thread::sleep_for(
          std::chrono::microseconds(std::min(kFirstBackoff << attempt, kLongestBackoff)));
      TARN_CHECK(Send(request));
    }
  }

  Error Failure(const Response& response) const {
    const std::string_view given = MemberOf(response.body, "errorMessage");
    std::string buffer;
    return QueryError("Received response code {} from endpoint {} of remote function {}: {:.1024}",
                      response.status, target_.endpoint, target_.name,
                      given.starts_with('"') ? Unquoted(given, buffer) : "see the function's log");
  }

  Status ReadReplies(std::string_view body, size_t rows) {
    const std::string_view replies = MemberOf(body, "replies");
    if (!replies.starts_with('[')) {
      return QueryError(
          "The response of remote function {} is no JSON object with an array of replies",
          target_.name);
    }
    size_t count = 0;
    std::string buffer;
    for (JsonItems items(replies); items.Next(); ++count) {
      if (AppendReply(out_, items.value(), buffer).ok()) continue;
      return QueryError("Remote function {} replied {:.200}, which is no {}", target_.name,
                        items.value(), call_.result_type.ToString());
    }
    if (count == rows) return Ok();
    return QueryError("Remote function {} gave {} replies to {} calls", target_.name, count, rows);
  }

  const KernelCall& call_;
  const RemoteTarget& target_;
  ColumnBuilder out_;
  size_t next_row_ = 0;
};

}  // namespace

Result<Column> RemoteKernel(const KernelCall& call) { return Exchange(call).Run(); }

}  // namespace tarn::jobs
