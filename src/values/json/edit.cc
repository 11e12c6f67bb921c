// Building JSON, and changing it by splicing its canonical text.
#include "values/json/json.h"
#include "values/json/kernels.h"
#include "values/json/path.h"
#include "values/row_kernel.h"
#include "values/text/prepared_list.h"
#include "values/text/utf8.h"

namespace tarn::json_kernels {
namespace {

using std::string_view;
using EditPath = JsonPathIn<JsonPathSyntax::kEditing>;
using Steps = std::span<const JsonStep>;

constexpr size_t kMaxPaddedLength = 1'000'000;

Result<string_view> WithinDepth(const std::string& json) {
  if (json.size() <= 2 * kMaxJsonDepth || !JsonScanner(json).ReadValue().empty()) {
    return string_view(json);
  }
  return QueryError("The JSON result is nested more than {} deep", kMaxJsonDepth);
}

// Appends the values of a Rest or an ARRAY, with commas between them.
template <typename Values>
Status AppendEach(std::string& out, const Values& values, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    TARN_CHECK(AppendToJson(out.append(i > 0 ? "," : ""), values[i]));
    if (out.size() > kMaxValueBytes) return ValueTooLarge();
  }
  return Ok();
}

Result<string_view> ArrayOf(Rest values) {
  std::string& out = RowBuffer();
  TARN_CHECK(AppendEach(out.append("["), values, values.size()));
  return WithinDepth(out.append("]"));
}

// `member(i)` gives a key and its value.
template <typename Member>
Result<string_view> ObjectOf(size_t count, Member member) {
  std::string text = "{";
  for (size_t i = 0; i < count; ++i) {
    const auto [key, value] = member(i);
    if (key.is_null()) return QueryError("Invalid input to JSON_OBJECT: A key cannot be NULL");
    AppendJsonString(text.append(i > 0 ? "," : ""), key.text());
    TARN_CHECK(AppendToJson(text.append(":"), value));
    if (text.size() > kMaxValueBytes) return ValueTooLarge();
  }
  std::string& out = RowBuffer();
  TARN_CHECK(AppendCanonicalJson(out, text.append("}")));
  return string_view(out);
}

Result<string_view> ObjectOfPairs(Rest arguments) {
  return ObjectOf(arguments.size() / 2,
                  [&](size_t i) { return std::pair(arguments[2 * i], arguments[2 * i + 1]); });
}

Result<string_view> ObjectOfLists(std::optional<Cell> keys, std::optional<Cell> values) {
  if (!keys || !values) {
    return QueryError("Invalid input to JSON_OBJECT: The {} array cannot be NULL",
                      keys ? "values" : "keys");
  }
  if (keys->length() != values->length()) {
    return QueryError("Invalid input to JSON_OBJECT: The number of keys and values must match");
  }
  return ObjectOf(keys->length(), [&](size_t i) { return std::pair((*keys)[i], (*values)[i]); });
}

// Replaces `part`, which lies in `json`.
void Splice(std::string& json, string_view part, string_view replacement) {
  json.replace(part.data() - json.data(), part.size(), replacement);
}

// Adds `item` to `container` before its item `next`, or at its end if that is empty.
void AddItem(std::string& json, string_view container, string_view next, std::string item) {
  if (item.empty()) return;
  if (!next.empty()) return Splice(json, next.substr(0, 0), item.append(","));
  if (container.size() > 2) item.insert(0, ",");
  Splice(json, container.substr(container.size() - 1, 0), item);
}

// `items` after enough nulls to stand at `index` of an array that has `length` elements.
Result<std::string> Padded(size_t length, size_t index, string_view items) {
  if (index > length && index >= kMaxPaddedLength) {
    return QueryError("Exceeded maximum array size of {}", kMaxPaddedLength);
  }
  std::string padded;
  for (; length < index; ++length) padded += "null,";
  if (items.empty() && !padded.empty()) padded.pop_back();
  return std::move(padded.append(items));
}

Status InsertElements(std::string& json, string_view array, size_t index, string_view items) {
  size_t length = 0;
  JsonItems elements(array);
  while (elements.Next() && length < index) ++length;
  TARN_TRY(std::string padded, Padded(length, index, items));
  AddItem(json, array, elements.value(), std::move(padded));
  return Ok();
}

void InsertMember(std::string& json, string_view object, string_view key, string_view value) {
  std::string member;
  JsonItems members(object);
  while (members.Next() && Unquoted(members.key(), member) < key) continue;
  member.clear();
  AppendJsonString(member, key);
  AddItem(json, object, members.key(), std::move(member.append(":").append(value)));
}

// `value` inside new containers, so that `steps` lead to it.
Result<std::string> Nested(Steps steps, std::string value) {
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    std::string outer = step->key ? "{}" : "[]";
    if (step->key) InsertMember(outer, outer, *step->key, value);
    if (step->index) TARN_CHECK(InsertElements(outer, outer, *step->index, value));
    if (outer.size() > kMaxValueBytes) return ValueTooLarge();
    value = std::move(outer);
  }
  return value;
}

Status SetValue(std::string& json, Steps steps, Cell cell, bool create) {
  string_view node = json;
  for (; !steps.empty(); steps = steps.subspan(1)) {
    const string_view part = FindJson(node, steps.first(1));
    if (part.empty()) break;
    node = part;
  }
  if (!steps.empty() && !create) return Ok();
  std::string value;
  TARN_CHECK(AppendToJson(value, cell));
  const bool replaces = steps.empty() || node == "null";
  if (!replaces && node.front() != (steps.front().key ? '{' : '[')) return Ok();
  TARN_TRY(value, Nested(steps.subspan(replaces ? 0 : 1), std::move(value)));
  if (replaces) {
    Splice(json, node, value);
  } else if (steps.front().key) {
    InsertMember(json, node, *steps.front().key, value);
  } else {
    return InsertElements(json, node, *steps.front().index, value);
  }
  return Ok();
}

// Adds to the array that `steps` lead to, at `index` or else at its end. A null becomes an array.
Status AddElements(std::string& json, Steps steps, std::optional<size_t> index, Cell cell,
                   bool each) {
  string_view array = FindJson(json, steps);
  if (array == "null") {
    Splice(json, array, "[]");
    array = FindJson(json, steps);
  }
  if (!array.starts_with('[')) return Ok();
  std::string items;
  const bool spread = each && cell.kind() == TypeKind::kArray && !cell.is_null();
  TARN_CHECK(spread ? AppendEach(items, cell, cell.length()) : AppendToJson(items, cell));
  if (index) return InsertElements(json, array, *index, items);
  AddItem(json, array, {}, std::move(items));
  return Ok();
}

Status AppendValue(std::string& json, Steps steps, Cell cell, bool each) {
  return AddElements(json, steps, std::nullopt, cell, each);
}

Status InsertValue(std::string& json, Steps steps, Cell cell, bool each) {
  if (steps.empty() || !steps.back().index) return Ok();
  return AddElements(json, steps.first(steps.size() - 1), steps.back().index, cell, each);
}

const Result<EditPath>& PathAt(Rest arguments, size_t index) {
  thread_local PreparedList<EditPath> paths;
  return paths.At(index, arguments[index].text());
}

// `arguments` are pairs of a path and a value, then the function's option.
template <Status (*kEdit)(std::string&, Steps, Cell, bool)>
Result<string_view> Edited(string_view json, Rest arguments) {
  const Cell option = arguments[arguments.size() - 1];
  if (option.is_null()) return json;
  std::string& out = RowBuffer();
  out = json;
  for (size_t i = 0; i + 1 < arguments.size(); i += 2) {
    if (arguments[i].is_null()) continue;
    const Result<EditPath>& path = PathAt(arguments, i);
    if (!path.ok()) return path.status();
    TARN_CHECK(kEdit(out, path->steps, arguments[i + 1], option.As<bool>()));
    if (out.size() > kMaxValueBytes) return ValueTooLarge();
    TARN_CHECK(WithinDepth(out));
  }
  return string_view(out);
}

void RemoveValue(std::string& json, Steps steps) {
  const string_view parent = FindJson(json, steps.first(steps.size() - 1));
  const string_view value = FindJson(parent, steps.last(1));
  if (value.empty()) return;
  JsonItems items(parent);
  while (items.Next() && items.value().data() != value.data()) continue;
  const char* begin = items.whole().begin();
  const char* end = value.end();
  if (*end == ',') {
    ++end;
  } else if (begin[-1] == ',') {
    --begin;
  }
  Splice(json, {begin, end}, "");
}

Result<string_view> Removed(string_view json, Rest paths) {
  std::string& out = RowBuffer();
  out = json;
  for (size_t i = 0; i < paths.size(); ++i) {
    if (paths[i].is_null()) continue;
    const Result<EditPath>& path = PathAt(paths, i);
    if (!path.ok()) return path.status();
    if (path->steps.empty()) return QueryError("The JSONPath cannot be '$'");
    RemoveValue(out, path->steps);
  }
  return string_view(out);
}

struct NullStripper {
  // Appends `value` stripped, and says whether that is still worth keeping.
  bool Append(std::string& out, string_view value) const {
    const bool array = value.front() == '[';
    if (!array && value.front() != '{') {
      out += value;
      return value != "null";
    }
    const bool strips = !array || include_arrays;
    out += value.front();
    const size_t start = out.size();
    for (JsonItems items(value); items.Next();) {
      const size_t before = out.size();
      out.append(before > start ? "," : "").append(items.key()).append(array ? "" : ":");
      const size_t value_start = out.size();
      if (Append(out, items.value())) continue;
      out.resize(strips ? before : value_start);
      if (!strips) out += "null";
    }
    const bool empty = out.size() == start;
    out += value.back();
    return !(empty && strips && remove_empty);
  }

  bool include_arrays;
  bool remove_empty;
};

// `options` are the path, include_arrays and remove_empty.
Result<string_view> Stripped(string_view json, Rest options) {
  if (options[0].is_null() || options[1].is_null() || options[2].is_null()) return json;
  const Result<EditPath>& path = PathAt(options, 0);
  if (!path.ok()) return path.status();
  const string_view value = FindJson(json, path->steps);
  if (value.empty()) return json;
  std::string& out = RowBuffer();
  out.append(json.begin(), value.begin());
  if (!NullStripper{options[1].As<bool>(), options[2].As<bool>()}.Append(out, value)) {
    out.replace(value.begin() - json.begin(), kNotFound, "null");
  }
  return string_view(out.append(value.end(), json.end()));
}

}  // namespace

Result<Column> Array(const KernelCall& call) { return RowKernel<ArrayOf>(call); }
Result<Column> Object(const KernelCall& call) { return RowKernel<ObjectOfPairs>(call); }
Result<Column> ObjectOfArrays(const KernelCall& call) { return RowKernel<ObjectOfLists>(call); }
Result<Column> Remove(const KernelCall& call) { return RowKernel<Removed>(call); }
Result<Column> StripNulls(const KernelCall& call) { return RowKernel<Stripped>(call); }
Result<Column> Set(const KernelCall& call) { return RowKernel<Edited<SetValue>>(call); }
Result<Column> ArrayAppend(const KernelCall& call) { return RowKernel<Edited<AppendValue>>(call); }
Result<Column> ArrayInsert(const KernelCall& call) { return RowKernel<Edited<InsertValue>>(call); }

}  // namespace tarn::json_kernels
