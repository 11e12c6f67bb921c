// Google's filter language, as Cloud Logging, Secret Manager, Asset Inventory and Data Catalog
// take it: `severity>=ERROR -labels.env:(dev OR test) "disk full"`.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/json.h"

namespace tarn::services {

// One test of a document.
struct Restriction {
  std::vector<std::string> path;  // empty to look in every member
  std::string comparator;         // : = != < <= > >= =~ !~
  std::string value;              // "*" after ":" only asks whether the member is there
};

// Both ends included.
struct TimeSpan {
  Micros first = 0;
  Micros last = INT64_MAX;
};

// Immutable and thread-safe. Text compares in any letter case, and ":" looks for a part of it.
// A test of a member that is missing is false, and of an array true if true of an element.
class Filter {
 public:
  // Lets a service refuse or rewrite each restriction as it is read.
  using Adapt = std::function<Status(Restriction&)>;

  Filter() = default;  // takes everything
  // Fails as `invalid`. OR binds tighter than AND.
  static Result<Filter> Parse(std::string_view text, const Adapt& adapt = {});
  // An Adapt that takes only paths that start with one of the space-separated `members`.
  static Adapt OnlyMembers(std::string_view members);

  bool Matches(const JsonObject& document) const;
  // No document whose `timestamp` is outside this matches.
  TimeSpan Times() const;

  struct Node;

 private:
  std::shared_ptr<const Node> root_;
};

// A log entry's severity in capitals, from its name in any letter case or its number.
std::optional<std::string_view> SeverityName(const Json& severity);

}  // namespace tarn::services
