#include "catalog/governance/protection.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "catalog/governance/policy.h"
#include "catalog/governance/roles.h"

namespace tarn::catalog {
namespace {

// When several rules give a caller a column, the first of these wins.
constexpr std::string_view kMasks[] = {"ROUTINE",
                                       "SHA256",
                                       "EMAIL_MASK",
                                       "LAST_FOUR_CHARACTERS",
                                       "FIRST_FOUR_CHARACTERS",
                                       "DATE_YEAR_MASK",
                                       "DEFAULT_MASKING_VALUE",
                                       "ALWAYS_NULL"};

bool IsTag(std::string_view name) {
  const auto parts = Split(name, '/');
  return parts.size() == 8 && parts[4] == "taxonomies" && parts[6] == "policyTags";
}

std::string_view RuleOf(const Resource& policy) {
  const JsonObject& masking = ObjectAt(policy.document, "dataMaskingPolicy");
  return masking.contains("routine") ? kMasks[0] : StringAt(masking, "predefinedExpression");
}

// Empty for a type that has no such value.
std::string_view DefaultValue(TypeKind kind) {
  switch (kind) {
    case TypeKind::kString:
      return "''";
    case TypeKind::kBytes:
      return "b''";
    case TypeKind::kBool:
      return "FALSE";
    case TypeKind::kDate:
      return "DATE '1970-01-01'";
    case TypeKind::kTime:
      return "TIME '00:00:00'";
    case TypeKind::kDatetime:
      return "DATETIME '1970-01-01'";
    case TypeKind::kTimestamp:
      return "TIMESTAMP_SECONDS(0)";
    case TypeKind::kGeography:
      return "ST_GEOGPOINT(0, 0)";
    case TypeKind::kJson:
      return "JSON 'null'";
    case TypeKind::kArray:
      return "[]";
    default:
      return IsNumber(kind) ? "0" : "";
  }
}

// The SQL of a masking rule for a column; empty if it does not apply to the column's type.
std::string MaskExpression(const Resource& policy, const Field& field) {
  const std::string_view rule = RuleOf(policy);
  const std::string column = Format("`{}`", field.name);  // a column's name holds no backtick
  const TypeKind kind = field.type.kind();
  if (rule == "ROUTINE") {
    return Format(
        "`{}`({})",
        TableName::FromResource(StringAt(ObjectAt(policy.document, "dataMaskingPolicy"), "routine"))
            .ToSql(),
        column);
  }
  if (rule == "ALWAYS_NULL") return "NULL";
  if (rule == "DEFAULT_MASKING_VALUE") return std::string(DefaultValue(kind));
  if (rule == "DATE_YEAR_MASK") {
    if (kind == TypeKind::kTimestamp) return Format("TIMESTAMP_TRUNC({}, YEAR, 'UTC')", column);
    return kind == TypeKind::kDate || kind == TypeKind::kDatetime
               ? Format("{}_TRUNC({}, YEAR)", KindName(kind), column)
               : "";
  }
  if (rule == "SHA256" && kind == TypeKind::kBytes) return Format("SHA256({})", column);
  if (kind != TypeKind::kString) return "";
  std::string hashed = Format("TO_BASE64(SHA256({}))", column);
  if (rule == "SHA256") return hashed;
  if (rule == "EMAIL_MASK") {
    return Format(
        R"(IF(REGEXP_CONTAINS({0}, r'^[^@\s]+@[^@\s]+$'), 'XXXXX' || REGEXP_EXTRACT({0}, '@.*'), {1}))",
        column, hashed);
  }
  return Format("IF(LENGTH({}) <= 4, {}, {})", column, hashed,
                rule == "LAST_FOUR_CHARACTERS" ? Format("'XXXXX' || RIGHT({}, 4)", column)
                                               : Format("LEFT({}, 4) || 'XXXXX'", column));
}

// The tags of the field and of those inside it, by path.
void CollectTags(const Field& field, const std::string& prefix,
                 std::map<std::string, std::string>& tags) {
  const std::string path =
      prefix + (prefix.empty() && field.id != 0 ? std::to_string(field.id) : ToLower(field.name));
  for (const std::string& tag : field.policy_tags) tags[path] = tag;
  for (const Field& part : field.fields) CollectTags(part, path + ".", tags);
}

std::string TagMemory(const TableName& table) { return RowPolicyMark(table) + "/tags"; }

// A column is known by its id across a rename, and by its name across a replacement.
std::vector<std::string> MemoryKeys(const Field& field) {
  return {Format("#{}", field.id), ToLower(field.name)};
}

// What one policy tag means for one caller.
class TagRules {
 public:
  TagRules(const ResourceStore& resources, const Access& access, const Caller& caller,
           const ResourcePtr& tag) {
    const std::string location = tag->name.substr(0, tag->name.find("/taxonomies/"));
    const std::vector<ResourcePtr> policies = resources.List(location + "/dataPolicies").items;
    ResourcePtr at = tag;
    for (; at && IsTag(at->name); at = ParentOf(resources, *at)) {
      for (const ResourcePtr& policy : policies) {
        if (StringAt(policy->document, "policyTag") != at->name) continue;
        enforced_ = true;
        if (!RuleOf(*policy).empty() && (!mask_ || level_ == at->name) &&
            access.Explain(caller, kReadMaskedColumns, policy->name))
          Offer(policy, *at);
      }
    }
    enforced_ |= at && std::ranges::count(ArrayAt(at->document, "activatedPolicyTypes"),
                                          Json("FINE_GRAINED_ACCESS_CONTROL")) != 0;
    // Of a mask and a grant of the raw values, the one on the nearer tag decides.
    const std::optional<Grant> raw = access.Explain(caller, kReadTaggedColumns, tag->name);
    raw_ = raw.has_value();
    if (raw && mask_ && raw->resource != level_ && IsTag(raw->resource)) {
      for (at = resources.Get(level_); at && raw_; at = ParentOf(resources, *at))
        raw_ = at->name != raw->resource;
    }
  }

  bool shows_raw() const { return !enforced_ || raw_; }
  const ResourcePtr& mask() const { return mask_; }

 private:
  void Offer(const ResourcePtr& policy, const Resource& tag) {
    if (!mask_ ||
        std::ranges::find(kMasks, RuleOf(*policy)) < std::ranges::find(kMasks, RuleOf(*mask_)))
      mask_ = policy;
    level_ = tag.name;
  }

  bool enforced_ = false;
  bool raw_ = false;
  ResourcePtr mask_;
  std::string level_;  // the tag that the mask is on
};

std::string RowFilter(const Access& access, const Caller& caller,
                      std::span<const ResourcePtr> policies) {
  std::vector<std::string> predicates;
  for (const ResourcePtr& policy : policies) {
    if (std::ranges::none_of(ArrayAt(policy->document, "grantees"), [&](const Json& member) {
          return access.IsMember(caller, member.as_string());
        }))
      continue;
    const std::string_view predicate = StringAt(policy->document, "filterPredicate");
    if (EqualsIgnoreCase(TrimSpace(predicate), "TRUE")) return "";
    predicates.push_back(Format("({}\n)", predicate));  // it may end in a comment
  }
  return predicates.empty() ? "FALSE" : Join(predicates, " OR ");
}

Status CheckLeaves(const Field& field) {
  if (field.policy_tags.size() > 1 || (!field.policy_tags.empty() && !field.fields.empty())) {
    return Invalid("Field {}: a column takes one policy tag, and a RECORD takes none", field.name);
  }
  for (const Field& part : field.fields) TARN_CHECK(CheckLeaves(part));
  return Ok();
}

}  // namespace

Status Protection::CheckColumns(std::span<const size_t> fields) const {
  for (const auto& [field, error] : denied) {
    if (std::ranges::count(fields, field) != 0) return error;
  }
  return Ok();
}

Status Protection::CheckRaw(const TableName& table, std::span<const size_t> fields) const {
  TARN_CHECK(CheckColumns(fields));
  const bool masked = std::ranges::any_of(
      masks, [&](const auto& mask) { return std::ranges::count(fields, mask.first) != 0; });
  if (row_filter.empty() && !masked) return Ok();
  return MakeError(Reason::kAccessDenied, "Access Denied: Table {}: This operation needs {}.",
                   table.ToString(),
                   masked ? "the raw values of masked columns"
                          : "all the rows: a row access policy whose filter is TRUE");
}

Status Protection::CheckWhole(const Table& table) const {
  std::vector<size_t> fields(governed ? table.schema().size() : 0);
  std::iota(fields.begin(), fields.end(), size_t{0});
  return CheckRaw(table.name, fields);
}

std::string RowPolicies(const TableName& table) { return table.Resource() + "/rowAccessPolicies"; }
std::string RowPolicyMark(const TableName& table) { return "restricted/" + table.Resource(); }

Protection Protect(const ResourceStore& resources, const Access& access, const Caller& caller,
                   const Table& table, bool past) {
  const ResourcePtr remembered = past ? resources.Get(TagMemory(table.name)) : nullptr;
  Protection protection;
  if (const std::vector<ResourcePtr> policies = resources.List(RowPolicies(table.name)).items;
      !policies.empty()) {
    protection = {.row_filter = RowFilter(access, caller, policies), .governed = true};
  }
  for (size_t i = 0; i < table.schema().size(); ++i) {
    const Field& field = table.schema()[i];
    std::map<std::string, std::string> tags;
    CollectTags(field, "", tags);
    for (const std::string& key : remembered ? MemoryKeys(field) : std::vector<std::string>()) {
      for (const auto& tag : ObjectAt(remembered->document, key)) tags[tag.key()] = tag.key();
    }
    for (const auto& [path, name] : tags) {
      const ResourcePtr tag = resources.Get(name);
      if (!tag) continue;
      protection.governed = true;
      const TagRules rules(resources, access, caller, tag);
      if (rules.shows_raw()) continue;
      const std::string mask =
          rules.mask() && field.fields.empty() ? MaskExpression(*rules.mask(), field) : "";
      if (mask.empty()) {
        protection.denied.emplace_back(
            i, MakeError(Reason::kAccessDenied,
                         "Access Denied: BigQuery BigQuery: User has neither fine-grained reader "
                         "nor masked get permission to get "
                         "data protected by policy tag \"{}\" on column {}.{}.",
                         StringAt(tag->document, "displayName"), table.name.ToSql(), field.name));
      } else if (protection.masks.empty() || protection.masks.back().first != i) {
        protection.masks.emplace_back(i, mask);
      }
    }
  }
  return protection;
}

void RememberTags(ResourceStore& resources, storage::WriteBatch& batch, const TableName& table,
                  const Schema& schema) {
  const ResourcePtr before = resources.Get(TagMemory(table));
  Resource memory = before ? *before : Resource{.name = TagMemory(table)};
  for (const Field& field : schema) {
    std::map<std::string, std::string> tags;
    CollectTags(field, "", tags);
    for (const auto& [path, tag] : tags) {
      for (const std::string& key : MemoryKeys(field))
        MutableObject(memory.document, key)[tag] = true;
    }
  }
  if (!memory.document.empty()) resources.Put(batch, std::move(memory));
}

Status CheckPolicyTags(const ResourceStore& resources, const Access& access, const Caller& caller,
                       const TableName& table, const Schema& before, const Schema& after) {
  std::map<std::string, std::string> old_tags;
  std::map<std::string, std::string> new_tags;
  for (const Field& field : after) {
    TARN_CHECK(CheckLeaves(field));
    CollectTags(field, "", new_tags);
    if (const auto kept = std::ranges::find(before, field.id, &Field::id); kept != before.end())
      CollectTags(*kept, "", old_tags);
  }
  if (old_tags == new_tags) return Ok();
  for (const auto& [path, tag] : new_tags) {
    if (old_tags[path] != tag && (!IsTag(tag) || !resources.Get(tag)))
      return Invalid("There is no policy tag {}", tag);
  }
  return access.Check(caller, "bigquery.tables.setCategory", table.Resource());
}

Status ValidateDataPolicy(const ResourceStore& resources, const Resource& policy) {
  const std::string_view tag = StringAt(policy.document, "policyTag");
  const std::string location = policy.name.substr(0, policy.name.find("/dataPolicies/") + 1);
  if (!IsTag(tag) || !tag.starts_with(location) || !resources.Get(tag)) {
    return Invalid(
        "policyTag must name a policy tag in the data policy's own project and location");
  }
  if (StringAt(policy.document, "dataPolicyType") == "COLUMN_LEVEL_SECURITY_POLICY") return Ok();
  const std::string_view rule = RuleOf(policy);
  if (std::ranges::count(kMasks, rule) == 0)
    return NotImplemented(Format("the masking rule \"{}\"", rule));
  const std::string_view routine =
      StringAt(ObjectAt(policy.document, "dataMaskingPolicy"), "routine");
  if (rule == kMasks[0] && (routine != TableName::FromResource(routine).Resource("routines") ||
                            !resources.Get(routine))) {
    return Invalid("There is no routine {}", routine);
  }
  return Ok();
}

}  // namespace tarn::catalog
