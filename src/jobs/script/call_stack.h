// Where a running script is, and what its errors and child jobs say of that.
#pragma once

#include <string>
#include <vector>

#include "jobs/context.h"
#include "sql/syntax/ast.h"

namespace tarn::jobs {

// The script itself, or a procedure or a dynamic statement that it is running.
struct Frame {
  std::string procedure;  // its full name, or empty
  std::string_view text;
  // The statement, or the expression, that is running.
  SourceLocation at;
  ast::Span span;
};

// An error on its way to a handler, or out of the script.
struct Exception {
  Error error;
  Value message;  // @@error.message
  std::string statement_text;
  std::vector<Frame> trace;  // the innermost first, without their text
};

// `frames` has the outermost first. A `raised` message is given to the handler as it is.
Exception MakeException(const std::vector<Frame>& frames, Error error,
                        const std::optional<Value>& raised = {});

// Sets the @@error variables or, without an exception, removes them.
void ExposeException(const Exception* exception, Session& session);

// The API's ScriptStatistics. `kind` is STATEMENT or EXPRESSION.
JsonObject ScriptStatistics(const std::vector<Frame>& frames, std::string_view kind);

}  // namespace tarn::jobs
