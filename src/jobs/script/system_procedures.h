// The procedures under `BQ.`.
#pragma once

#include <span>

#include "jobs/context.h"
#include "sql/syntax/ast.h"

namespace tarn::jobs {

struct SystemProcedure {
  std::string_view name;
  size_t required;
  size_t most;
  // The arguments are not NULL, and have the types of TypeOf.
  Result<Outcome> (*run)(Context& context, std::span<const Value> arguments);
  bool is_job = false;  // it runs as a child job

  // Each takes a STRING, and then perhaps an array of them.
  static Type TypeOf(size_t argument) {
    return argument == 0 ? Type(TypeKind::kString) : Type::Array(TypeKind::kString);
  }
};

// nullptr if `name` is not under `BQ.`, and `notImplemented` if it is one that Tarn lacks.
Result<const SystemProcedure*> FindSystemProcedure(const ast::Path& name);

}  // namespace tarn::jobs
