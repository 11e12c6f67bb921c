// Bearer tokens: a member and an expiry time, signed with the data directory's key.
#pragma once

#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/file_system.h"

namespace tarn::api {

struct Claims {
  std::string member;
  Micros expires = 0;  // by the system's time, which `tarn clock advance` does not move
};

// Immutable. Whoever can read the key can act as any member.
class Tokens {
 public:
  // For the server, which holds the directory: makes the key if there is none.
  static Result<Tokens> Open(FileSystem& files, const std::string& data_dir);
  static Result<Tokens> Load(FileSystem& files, const std::string& data_dir);

  // True if `token` looks like one of Tarn's, whether or not it is valid.
  static bool HasOwnForm(std::string_view token);

  // The token needs no escaping in a URL or a shell.
  std::string Issue(std::string_view member, Micros lifetime) const;
  // `kUnauthenticated` if it is unknown, altered or expired.
  Result<Claims> Verify(std::string_view token) const;

 private:
  explicit Tokens(std::string key) : key_(std::move(key)) {}
  std::string Sign(std::string_view text) const;

  std::string key_;
};

// A member that can call: "user:EMAIL" or "serviceAccount:EMAIL".
Status ValidateMember(std::string_view member);

// A 401 that says `why`, and how to get a token.
Error Unauthenticated(std::string_view why);

}  // namespace tarn::api
