#include "sql/functions/signature.h"

#include <gtest/gtest.h>

namespace tarn::sql {
namespace {

TEST(Signature, EveryRowOfTheCatalogueParses) {
  for (const FunctionFamily& family : FunctionFamilies()) {
    for (const Function& function : family.functions) {
      const Result<Signature> signature = ParseSignature(function.signature);
      EXPECT_TRUE(signature.ok()) << function.names << ": " << signature.error().message;
    }
  }
}

TEST(Signature, ReadsEveryKindOfParameter) {
  const Result<Signature> signature = ParseSignature(
      "(ARRAY<T>, step: const INT64 = -2, PART = DAY, ANY..., note => STRING = 'a, b') -> "
      "ARRAY<STRUCT<item T, INT64>>");
  ASSERT_TRUE(signature.ok());
  const auto& parameters = signature->parameters;
  ASSERT_EQ(parameters.size(), 5);
  EXPECT_EQ(parameters[0].pattern.ToString(), "ARRAY<T1>");
  EXPECT_EQ(parameters[1].name, "step");
  EXPECT_TRUE(parameters[1].constant && !parameters[1].named_only);
  EXPECT_EQ(parameters[1].default_value->integer(), -2);
  EXPECT_TRUE(signature->TakesIntervalAt(1));
  EXPECT_TRUE(parameters[3].repeated);
  EXPECT_TRUE(parameters[4].named_only);
  EXPECT_EQ(parameters[4].default_value->text(), "a, b");
  EXPECT_EQ(signature->result.ToString(), "ARRAY<STRUCT<item T1, INT64>>");
}

TEST(Signature, RefusesWhatIsMalformed) {
  for (const char* text : {"", "(INT64)", "(WHOLE) -> INT64", "(ARRAY<T) -> T", "() -> T T"}) {
    EXPECT_FALSE(ParseSignature(text).ok()) << text;
  }
}

}  // namespace
}  // namespace tarn::sql
