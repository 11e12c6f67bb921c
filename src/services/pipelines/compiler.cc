#include "services/pipelines/compiler.h"

#include <algorithm>
#include <set>

#include "services/pipelines/node_sql.h"
#include "sql/syntax/lexer.h"
#include "values/text/literal.h"

namespace tarn::services::pipelines {
namespace {

// A place in the generated SQL would mean nothing to the user.
Error Unplaced(Error error) {
  const std::string place = Format(" at [{}:{}]", error.at.line, error.at.column);
  if (error.message.ends_with(place)) error.message.resize(error.message.size() - place.size());
  return {error.reason, std::move(error.message)};
}

Columns NamesIn(const JsonObject& schema) {
  Columns names;
  for (const Json& field : ArrayAt(schema, "fields"))
    names.emplace_back(StringAt(field.get_object(), "name"));
  return names;
}

class Compiler {
 public:
  Compiler(const std::vector<Node>& nodes, const DryRun& dry_run)
      : nodes_(nodes), dry_run_(dry_run), parts_(nodes.size()) {}

  Compilation Run() {
    Compilation compilation;
    for (size_t i = 0; i < nodes_.size(); ++i) {
      CompiledNode& compiled = compilation.nodes.emplace_back(std::string(nodes_[i].name));
      const auto sound = [&](size_t input) { return !parts_[input].columns.empty(); };
      if (!std::ranges::all_of(nodes_[i].inputs, sound)) continue;
      if (const Status status = CompileNode(i, compiled); !status.ok())
        compiled.error = status.error();
    }
    return compilation;
  }

 private:
  // What later nodes need of a node.
  struct Part {
    std::string definition;  // NAME AS (...)
    std::set<size_t> needs;  // itself and all that flows into it
    Columns columns;         // empty until it is found sound
  };

  Result<JsonObject> Check(const std::string& sql) const {
    Result<JsonObject> schema = dry_run_(sql);
    return schema.ok() ? std::move(schema) : Unplaced(schema.error());
  }

  std::string WholeQuery(size_t place) const {
    std::vector<std::string> definitions;
    for (const size_t needed : parts_[place].needs)
      definitions.push_back(parts_[needed].definition);
    return Format("WITH {}\nSELECT * FROM {}", Join(definitions, ",\n"),
                  syntax::QuoteName(nodes_[place].name));
  }

  Status CompileNode(size_t place, CompiledNode& compiled) {
    const Node& node = nodes_[place];
    Part& part = parts_[place];
    std::vector<Input> inputs;
    part.needs = {place};
    for (const size_t input : node.inputs) {
      inputs.push_back({nodes_[input].name, parts_[input].columns});
      part.needs.insert(parts_[input].needs.begin(), parts_[input].needs.end());
    }
    TARN_TRY(const std::string body, NodeQuery(node, inputs));
    part.definition = Format("{} AS (\n  {}\n)", syntax::QuoteName(node.name), body);
    const bool is_sink = node.kind == NodeKind::kSink;
    std::string query = WholeQuery(is_sink ? node.inputs.front() : place);
    TARN_TRY(compiled.schema, Check(query));
    compiled.query = std::move(query);
    part.columns = NamesIn(compiled.schema);
    return is_sink ? CompileSink(*node.settings, part.columns, compiled) : Ok();
  }

  Status CompileSink(const JsonObject& sink, const Columns& columns, CompiledNode& compiled) const {
    TARN_TRY(compiled.statements, SinkStatements(sink, compiled.query, columns));
    for (size_t i = 0; i < compiled.statements.size(); ++i) {
      const Status status = Check(compiled.statements[i]).status();
      // The first statement makes the table that the second misses.
      if (i == 0 || !status.Is(Reason::kNotFound)) TARN_CHECK(status);
    }
    return Ok();
  }

  const std::vector<Node>& nodes_;
  const DryRun& dry_run_;
  std::vector<Part> parts_;
};

}  // namespace

Status Compilation::Check() const {
  for (const CompiledNode& node : nodes) {
    if (node.error) return InNode(node.name, *node.error);
  }
  if (std::ranges::all_of(nodes, [](const CompiledNode& node) { return node.statements.empty(); }))
    return Invalid("A pipeline needs a sink to write its rows to");
  return Ok();
}

std::string Compilation::Script(std::string_view id) const {
  std::string script = Format("-- Pipeline {}\n", QuoteString(id));
  for (const CompiledNode& node : nodes) {
    if (node.statements.empty()) continue;
    script += Format(
        "BEGIN\n{};\nEXCEPTION WHEN ERROR THEN\n  RAISE USING MESSAGE = {} || @@error.message;\n"
        "END;\n",
        Join(node.statements, ";\n"), QuoteString(InNode(node.name, {}).message));
  }
  return script;
}

Result<std::string> Compilation::QueryOf(std::string_view name) const {
  const auto found = std::ranges::find(nodes, name, &CompiledNode::name);
  if (found == nodes.end()) return Invalid("There is no node \"{}\"", name);
  if (!found->query.empty()) return found->query;
  return InNode(name, found->error.value_or(Invalid("A node before it has a mistake")));
}

Result<Compilation> Compile(const JsonObject& pipeline, const DryRun& dry_run) {
  TARN_TRY(const std::vector<Node> nodes, ReadNodes(pipeline));
  return Compiler(nodes, dry_run).Run();
}

}  // namespace tarn::services::pipelines
