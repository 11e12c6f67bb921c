#include "api/exports/routes.h"

#include "api/auth/identity.h"
#include "api/storage/objects.h"
#include "jobs/cluster/cluster.h"
#include "services/iceberg/open_tables.h"

namespace tarn::api::exports {
namespace {

// Iceberg's readers send their token in a header.
struct IcebergFiles {
  static constexpr std::string_view kName = services::iceberg::kBucket;

  static Result<ReadableFilePtr> Open(const Call& call) {
    constexpr std::string_view kScheme = "Bearer ";
    const std::string_view header = call.request.headers.Get("Authorization");
    const std::string token(StartsWithIgnoreCase(header, kScheme) ? header.substr(kScheme.size())
                                                                  : "");
    return call.backend.background.Get<services::iceberg::OpenTables>().Open(token,
                                                                             call.Argument("file"));
  }
};

// Workers are given an endpoint that is bound to theirs.
struct ClusterFiles {
  static constexpr std::string_view kName = jobs::kClusterBucket;

  static Result<ReadableFilePtr> Open(const Call& call) {
    const size_t bound = call.base_url.rfind(kBoundEndpointPrefix);
    const std::string token =
        bound == std::string::npos ? "" : call.base_url.substr(bound + kBoundEndpointPrefix.size());
    return call.services.cluster.OpenFile(token, call.Argument("file"));
  }
};

template <typename Bucket>
Result<Response> DownloadFile(Call& call) {
  TARN_TRY(const ReadableFilePtr file, Bucket::Open(call));
  Response response = http::MakeResponse(200, "application/octet-stream", "");
  response.headers.Add("x-goog-generation", "1");
  return gcs::ServeRange(call, file, std::move(response));
}

template <typename Bucket>
Result<Response> GetFile(Call& call) {
  if (call.Parameter("alt") == "media") return DownloadFile<Bucket>(call);
  TARN_TRY(const ReadableFilePtr file, Bucket::Open(call));
  return JsonResponse({{"kind", "storage#object"},
                       {"bucket", Bucket::kName},
                       {"name", call.Argument("file")},
                       {"generation", "1"},
                       {"metageneration", "1"},
                       {"timeCreated", FormatRfc3339(0)},
                       {"updated", FormatRfc3339(0)},
                       {"size", JsonInteger(file->size())}});
}

// The token that came with the files stands for the caller.
constexpr Route kRoutes[] = {
    {"GET", "/storage/v1/b/_iceberg/o/{file}", &GetFile<IcebergFiles>, Audience::kPublic},
    {"GET", "/download/storage/v1/b/_iceberg/o/{file}", &DownloadFile<IcebergFiles>,
     Audience::kPublic},
    {"GET", "/storage/v1/b/_cluster/o/{file}", &GetFile<ClusterFiles>, Audience::kPublic},
    {"GET", "/download/storage/v1/b/_cluster/o/{file}", &DownloadFile<ClusterFiles>,
     Audience::kPublic},
};

}  // namespace

void AddRoutes(Router& router) { router.Add("", kRoutes); }

}  // namespace tarn::api::exports
