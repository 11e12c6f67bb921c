#include "api/api.h"

#include "api/auth/identity.h"
#include "api/bigquery/cursors.h"
#include "api/grpc_gateway.h"
#include "api/metrics.h"
#include "api/roster.h"
#include "api/storage/signatures.h"
#include "api/tls/authority.h"
#include "api/uploads.h"
#include "jobs/streaming/insert_ids.h"
#include "services/background.h"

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
  Impl(jobs::Warehouse& warehouse, Tokens tokens, tls::Terminator& tls, ApiOptions options)
      : tokens_(std::move(tokens)),
        tls_(tls),
        options_(std::move(options)),
        background_({.services = warehouse.services(),
                     .url = [this] { return options_.url; },
                     .issue_token = std::bind_front(&Tokens::Issue, &tokens_)}),
        backend_{warehouse, router_,     tokens_,  uploads_,
                 cursors_,  insert_ids_, metrics_, background_},
        grpc_(warehouse.services(), tls, [this](const http::Request& request) {
          return Identify(request, std::nullopt, tokens_, options_.anonymous);
        }) {
    AddAllRoutes(router_);
    StartServices(background_);
  }

  GrpcGateway& grpc() { return grpc_; }

  http::Handlers Handlers() {
    const auto tunnel = [this](std::string_view authority) -> http::Handlers::TakeSocket {
      if (authority != Format("{}:443", tls::kStorageApiHost)) return nullptr;
      return std::bind_front(&GrpcGateway::TakeTunnel, &grpc_);
    };
    const auto secure = [this](int socket, bool tunnelled) {
      auto transport = tls_.Secure(socket, tls::Protocol::kHttp, tunnelled);
      if (!transport.ok()) Log(Severity::kError, transport.error().message);
      return transport;
    };
    return {
        .handle = std::bind_front(&Impl::Handle, this),
        .refuse = [this](const Error& error) { return Finish(ErrorResponse(error), SteadyNow()); },
        .secure = secure,
        .tunnel = tunnel};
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
    uploads_.Expire(backend_.warehouse.services());
    cursors_.Expire();
    insert_ids_.Expire(backend_.warehouse.services().clock.Now());
  }

  void BeginShutdown() { WarnServicesOfShutdown(background_); }

 private:
  Result<Response> Dispatch(http::Request& request) {
    Call call{backend_, backend_.warehouse.services(), request};
    const std::optional<std::string> endpoint_token = TakeEndpointToken(request.path);
    call.base_url = Format("{}://{}", request.scheme, request.host);
    if (endpoint_token) call.base_url.append(kBoundEndpointPrefix).append(*endpoint_token);
    TARN_CHECK(ApplyMethodOverride(request));
    TARN_TRY(const Route* route, router_.Find(request.method, request.path, call.arguments));
    if (route->audience != Audience::kPublic) {
      const bool is_signed = route->audience == Audience::kSigners && gcs::IsSigned(request);
      Result<catalog::Caller> caller =
          is_signed ? gcs::IdentifySigner(call.services.resources, request)
                    : Identify(request, endpoint_token, tokens_, options_.anonymous);
      if (!caller.ok()) return route->render_error(caller.error());
      call.caller = *std::move(caller);
    }
    return route->Run(call);
  }

  const Tokens tokens_;
  tls::Terminator& tls_;
  const ApiOptions options_;
  Router router_;
  UploadSessions uploads_;
  Cursors cursors_;
  jobs::InsertIds insert_ids_;
  Metrics metrics_;
  services::Background background_;
  Backend backend_;
  GrpcGateway grpc_;
};

Api::Api(jobs::Warehouse& warehouse, Tokens tokens, tls::Terminator& tls, ApiOptions options)
    : impl_(std::make_unique<Impl>(warehouse, std::move(tokens), tls, std::move(options))) {}

Api::~Api() = default;

http::Handlers Api::handlers() { return impl_->Handlers(); }

void Api::ServeGrpc(http::Descriptor listener) { impl_->grpc().Listen(std::move(listener)); }

void Api::Maintain() { impl_->Maintain(); }

void Api::BeginShutdown() { impl_->BeginShutdown(); }

}  // namespace tarn::api
