// All of Tarn's HTTP APIs over one warehouse.
#pragma once

#include <memory>

#include "api/auth/tokens.h"
#include "api/http/server.h"
#include "api/tls/terminator.h"
#include "jobs/warehouse.h"

namespace tarn::api {

struct ApiOptions {
  std::string url;  // by which this machine reaches the server
  bool anonymous = false;
};

// Thread-safe. The warehouse and `tls` must outlive it, and it must outlive the server that calls
// it.
class Api {
 public:
  Api(jobs::Warehouse& warehouse, Tokens tokens, tls::Terminator& tls, ApiOptions options);
  ~Api();

  http::Handlers handlers();
  void ServeGrpc(http::Descriptor listener);
  // Lets go of abandoned uploads and listings. Call it every minute or so.
  void Maintain();
  // Call it before requests and jobs are ended, so that the scheduled runs and events that this
  // cuts off are done again after a restart, and do not count as failed.
  void BeginShutdown();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tarn::api
