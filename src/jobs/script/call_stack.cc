#include "jobs/script/call_stack.h"

#include <algorithm>

namespace tarn::jobs {
namespace {

std::string Place(const Frame& frame) { return Format("[{}:{}]", frame.at.line, frame.at.column); }

Value StackTrace(const std::vector<Frame>& trace) {
  const Value no_text = Value::Null(TypeKind::kString);
  const Type entry = Type::Struct({{"line", TypeKind::kInt64},
                                   {"column", TypeKind::kInt64},
                                   {"filename", TypeKind::kString},
                                   {"location", TypeKind::kString}});
  std::vector<Value> entries;
  for (const Frame& frame : trace) {
    const Value fields[] = {Value::Int64(frame.at.line), Value::Int64(frame.at.column), no_text,
                            frame.procedure.empty() ? no_text : Value::String(frame.procedure)};
    entries.push_back(Value::Nested(entry, fields));
  }
  return Value::Nested(Type::Array(entry), entries);
}

JsonObject StackFrame(const Frame& frame) {
  const std::string_view text = frame.span.In(frame.text);
  const size_t last_break = text.rfind('\n');
  const size_t end_column = last_break == std::string_view::npos ? frame.at.column + text.size()
                                                                 : text.size() - last_break;
  JsonObject json{{"startLine", frame.at.line},
                  {"startColumn", frame.at.column},
                  {"endLine", frame.at.line + std::ranges::count(text, '\n')},
                  {"endColumn", end_column},
                  {"text", text}};
  if (!frame.procedure.empty()) json["procedureId"] = frame.procedure;
  return json;
}

}  // namespace

Exception MakeException(const std::vector<Frame>& frames, Error error,
                        const std::optional<Value>& raised) {
  const Frame& innermost = frames.back();
  if (!raised && error.reason == Reason::kInvalidQuery &&
      !error.message.starts_with("Syntax error")) {
    error.message.insert(0, "Query error: ");
  }
  error = Locate(std::move(error), innermost.at);
  if (const size_t open = error.message.rfind('[');
      !innermost.procedure.empty() && open != std::string::npos) {
    error.message.insert(open + 1, innermost.procedure + ':');
  }
  Exception exception{.message = raised.value_or(Value::String(error.message)),
                      .statement_text = std::string(innermost.span.In(innermost.text)),
                      .trace = {frames.rbegin(), frames.rend()}};
  exception.error = std::move(error);
  for (Frame& frame : exception.trace) frame.text = {};
  return exception;
}

void ExposeException(const Exception* exception, Session& session) {
  std::map<std::string, Value>& variables = session.system_variables;
  if (exception == nullptr) {
    std::erase_if(variables, [](const auto& entry) { return entry.first.starts_with("error."); });
    return;
  }
  std::string formatted;
  for (const Frame& frame : exception->trace) {
    formatted += Format("At {}{}\n", frame.procedure, Place(frame));
  }
  variables["error.message"] = exception->message;
  variables["error.statement_text"] = Value::String(exception->statement_text);
  variables["error.stack_trace"] = StackTrace(exception->trace);
  variables["error.formatted_stack_trace"] = Value::String(formatted);
}

JsonObject ScriptStatistics(const std::vector<Frame>& frames, std::string_view kind) {
  JsonArray stack;
  for (size_t i = frames.size(); i-- > 0;) stack.emplace_back(StackFrame(frames[i]));
  return {{"evaluationKind", kind}, {"stackFrames", std::move(stack)}};
}

}  // namespace tarn::jobs
