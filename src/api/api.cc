#include "api/api.h"

#include "api/admin/routes.h"
#include "api/auth/identity.h"
#include "api/bigquery/cursors.h"
#include "api/bigquery/routes.h"
#include "api/metrics.h"
#include "api/storage/routes.h"
#include "api/uploads.h"
#include "jobs/streaming/insert_ids.h"

namespace tarn::api {
namespace {

// Clients that cannot send PATCH, or a long URL, send POST and name the method in a header.
Status ApplyMethodOverride(http::Request& request) {
  const std::string_view method = request.headers.Get("X-HTTP-Method-Override");
  if (method.empty() || request.method != "POST") return Ok();
  request.method = ToUpper(method);
  if (request.method != "GET") return Ok();
  const bool compressed = request.headers.Get("Content-Encoding") == "gzip";
  TARN_TRY(const std::string form, compressed ? http::Gunzip(*request.body)->ReadAll(1 << 20)
                                              : request.body->ReadAll(1 << 20));
  TARN_TRY(const http::Fields parameters, http::ParseForm(form));
  for (const auto& [name, value] : parameters) request.parameters.Add(name, value);
  return Ok();
}

}  // namespace

class Api::Impl {
 public:
  Impl(jobs::Warehouse& warehouse, Tokens tokens, bool anonymous)
      : tokens_(std::move(tokens)),
        anonymous_(anonymous),
        backend_{warehouse, router_, tokens_, uploads_, cursors_, insert_ids_, metrics_} {
    bigquery::AddRoutes(router_);
    AddUploadRoutes(router_);
    admin::AddServerRoutes(router_);
    admin::AddProjectRoutes(router_);
    gcs::AddRoutes(router_);  // last, since the XML API takes any path as a bucket's
  }

  Response Handle(http::Request& request) {
    const Micros start = SteadyNow();
    Response response = ToResponse(Dispatch(request));
    if (!response.deferral) return Finish(std::move(response), start);
    response.deferral->answer = [this, start, answer = std::move(response.deferral->answer)] {
      return Finish(answer(), start);
    };
    return response;
  }

  Response Finish(Response response, Micros start) {
    response.headers.Add("X-Content-Type-Options", "nosniff");
    metrics_.CountRequest(response.status, SteadyNow() - start);
    return response;
  }

  void Maintain() {
    uploads_.open.Expire();
    uploads_.finished.Expire();
    cursors_.Expire();
    insert_ids_.Expire(backend_.warehouse.services().clock.Now());
  }

 private:
  Result<Response> Dispatch(http::Request& request) {
    Call call{backend_, backend_.warehouse.services(), request};
    const std::optional<std::string> endpoint_token = TakeEndpointToken(request.path);
    call.base_url = Format("{}://{}", request.scheme, request.host);
    if (endpoint_token) call.base_url.append(kBoundEndpointPrefix).append(*endpoint_token);
    TARN_CHECK(ApplyMethodOverride(request));
    TARN_TRY(const Route* route, router_.Find(request.method, request.path, call.arguments));
    if (route->audience == Audience::kMembers) {
      Result<catalog::Caller> caller = Identify(request, endpoint_token, tokens_, anonymous_);
      if (!caller.ok()) return route->render_error(caller.error());
      call.caller = *std::move(caller);
    }
    return route->Run(call);
  }

  const Tokens tokens_;
  const bool anonymous_;
  Router router_;
  UploadSessions uploads_;
  Cursors cursors_;
  jobs::InsertIds insert_ids_;
  Metrics metrics_;
  Backend backend_;
};

Api::Api(jobs::Warehouse& warehouse, Tokens tokens, bool anonymous)
    : impl_(std::make_unique<Impl>(warehouse, std::move(tokens), anonymous)) {}

Api::~Api() = default;

http::Handlers Api::handlers() {
  return {
      .handle = [this](http::Request& request) { return impl_->Handle(request); },
      .refuse =
          [this](const Error& error) { return impl_->Finish(ErrorResponse(error), SteadyNow()); }};
}

void Api::Maintain() { impl_->Maintain(); }

}  // namespace tarn::api
