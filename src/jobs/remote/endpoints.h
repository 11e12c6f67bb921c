// How a query reaches the HTTP functions that a layer above this one runs.
#pragma once

#include <functional>
#include <mutex>
#include <shared_mutex>
#include <string>

#include "catalog/access.h"

namespace tarn::jobs {

// Thread-safe.
class RemoteEndpoints {
 public:
  using Reply = std::function<void(int status, std::string body)>;
  // Posts JSON to a URL, which starts with http:// or https://, without waiting. On success,
  // `reply` is called once, on any thread.
  using Post = std::function<Status(const catalog::Caller& caller, std::string_view url,
                                    std::string body, Reply reply)>;

  // When this returns, the one before is no longer being called.
  void Serve(Post post) {
    const std::lock_guard lock(mutex_);
    post_ = std::move(post);
  }

  Status Send(const catalog::Caller& caller, std::string_view url, std::string body,
              Reply reply) const {
    const std::shared_lock lock(mutex_);
    if (!post_) return Error{Reason::kStopped, "The server's functions are not running"};
    return post_(caller, url, std::move(body), std::move(reply));
  }

 private:
  mutable std::shared_mutex mutex_;
  Post post_;
};

}  // namespace tarn::jobs
