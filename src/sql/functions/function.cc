#include "sql/functions/function.h"

#include <unordered_map>

#include "base/text.h"
#include "sql/functions/families.h"

namespace tarn::sql {
namespace {

using Index = std::unordered_map<std::string, std::vector<const Function*>>;

Index BuildIndex() {
  Index index;
  for (const FunctionFamily& family : FunctionFamilies()) {
    for (const Function& function : family.functions) {
      for (const auto name : Split(function.names, ' ')) index[ToUpper(name)].push_back(&function);
    }
  }
  return index;
}

}  // namespace

std::span<const FunctionFamily> FunctionFamilies() {
  static const FunctionFamily families[] = {
      {"Operators and conditionals", OperatorFunctions()},
      {"Aggregates", AggregateFunctions()},
      {"Window functions", WindowFunctions()},
      {"Sketches", SketchFunctions()},
      {"Mathematics", MathFunctions()},
      {"Dates, times and intervals", TimeFunctions()},
      {"Ranges", RangeFunctions()},
      {"Arrays", ArrayFunctions()},
      {"Strings", StringFunctions()},
      {"Regular expressions", RegexpFunctions()},
      {"JSON", JsonFunctions()},
      {"Hashes and encryption", CryptoFunctions()},
      {"Networks", NetFunctions()},
      {"Search and text analysis", SearchFunctions()},
      {"Geography", GeographyFunctions()},
  };
  return families;
}

std::span<const Function* const> FindFunction(std::string_view name) {
  static const Index index = BuildIndex();
  const auto found = index.find(ToUpper(name));
  if (found == index.end()) return {};
  return found->second;
}

}  // namespace tarn::sql
