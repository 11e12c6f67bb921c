// The date and time patterns of CAST's FORMAT clause, such as "MM/DD/YYYY HH24:MI", which load
// jobs take too. Failures are `invalidQuery` errors.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"
#include "values/time/zone.h"
#include "values/type.h"

namespace tarn {

// Immutable and cheap to copy. `kind` is DATE, TIME, DATETIME or TIMESTAMP, a value is in that
// type's own unit, and `zone` matters only to a TIMESTAMP.
class TimeFormatModel {
 public:
  static Result<TimeFormatModel> Prepare(std::string_view pattern);

  // Fails if the pattern cannot read a `kind`, whatever the text.
  Status CheckParses(TypeKind kind) const;
  // A year or month that the pattern leaves out is the current one.
  Result<int64_t> Parse(std::string_view text, TypeKind kind, const Zone& zone = {}) const;
  Result<std::string> Print(int64_t value, TypeKind kind, const Zone& zone = {}) const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace tarn
