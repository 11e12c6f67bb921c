// Who is calling, and the one check of what they may do.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace tarn::catalog {

class ResourceStore;

inline constexpr std::string_view kOwnerMember = "user:owner@tarn.localhost";

struct Caller {
  std::string member;   // "user:ana@example.com", "serviceAccount:..."
  std::string address;  // where the request came from; empty for Tarn's own work
  // Let in by `--anonymous` rather than identified: never allowed to run code on the server.
  bool anonymous = false;

  static Caller Owner() { return {std::string(kOwnerMember)}; }
  bool is_owner() const { return member == kOwnerMember; }
  std::string email() const { return member.substr(member.find(':') + 1); }
};

// Thread-safe.
class Access {
 public:
  explicit Access(const ResourceStore& resources) : resources_(resources) {}

  // `accessDenied` unless `caller` holds `permission` ("bigquery.tables.getData") on the resource
  // called `resource`, which need not exist. Only the owner holds any.
  Status Check(const Caller& caller, std::string_view permission, std::string_view resource) const;

 private:
  const ResourceStore& resources_;
};

}  // namespace tarn::catalog
