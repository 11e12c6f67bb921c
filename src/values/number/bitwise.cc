// The bitwise operators, on INT64 and on BYTES.
#include <bit>
#include <functional>

#include "values/number/kernels.h"
#include "values/row_kernel.h"

namespace tarn::number_kernels {
namespace {

template <auto kOnInteger, auto kOnBytes>
Result<Column> ByType(const KernelCall& call) {
  return call.arguments[0].column->type.Is(TypeKind::kInt64) ? RowKernel<kOnInteger>(call)
                                                             : RowKernel<kOnBytes>(call);
}

template <typename Operator>
int64_t CombineIntegers(int64_t a, int64_t b) {
  return Operator()(a, b);
}

template <typename Operator>
Result<std::string> CombineBytes(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) {
    return QueryError(
        "Bitwise binary operator for BYTES requires equal length of the inputs. Got {} bytes on "
        "the left hand side and {} bytes on the right hand side.",
        a.size(), b.size());
  }
  std::string result(a);
  for (size_t i = 0; i < result.size(); ++i) result[i] = static_cast<char>(Operator()(a[i], b[i]));
  return result;
}

template <typename Operator>
constexpr Kernel kCombine = ByType<CombineIntegers<Operator>, CombineBytes<Operator>>;

int64_t InvertInteger(int64_t value) { return ~value; }

std::string InvertBytes(std::string_view bytes) {
  std::string result(bytes);
  for (char& byte : result) byte = static_cast<char>(~byte);
  return result;
}

Error NegativeShift() { return QueryError("Bitwise shift by negative offset."); }

// Both directions fill with zeros.
template <bool kLeft>
Result<int64_t> ShiftInteger(int64_t value, int64_t bits) {
  if (bits < 0) return NegativeShift();
  if (bits >= 64) return 0;
  const auto pattern = static_cast<uint64_t>(value);
  return static_cast<int64_t>(kLeft ? pattern << bits : pattern >> bits);
}

template <bool kLeft>
Result<std::string> ShiftBytes(std::string_view bytes, int64_t bits) {
  if (bits < 0) return NegativeShift();
  const auto byte_at = [&](int64_t index) -> unsigned {
    return index >= 0 && index < std::ssize(bytes) ? static_cast<unsigned char>(bytes[index]) : 0;
  };
  std::string result(bytes.size(), '\0');
  for (int64_t i = 0; i < std::ssize(result); ++i) {
    const int64_t high = kLeft ? i + bits / 8 : i - bits / 8 - 1;
    const unsigned pair = byte_at(high) << 8 | byte_at(high + 1);
    result[i] = static_cast<char>(pair >> (kLeft ? 8 - bits % 8 : bits % 8));
  }
  return result;
}

int64_t CountInInteger(int64_t value) { return std::popcount(static_cast<uint64_t>(value)); }

int64_t CountInBytes(std::string_view bytes) {
  int64_t count = 0;
  for (const unsigned char byte : bytes) count += std::popcount(byte);
  return count;
}

}  // namespace

Result<Column> BitwiseAnd(const KernelCall& call) { return kCombine<std::bit_and<>>(call); }
Result<Column> BitwiseOr(const KernelCall& call) { return kCombine<std::bit_or<>>(call); }
Result<Column> BitwiseXor(const KernelCall& call) { return kCombine<std::bit_xor<>>(call); }
Result<Column> BitwiseNot(const KernelCall& call) {
  return ByType<InvertInteger, InvertBytes>(call);
}
Result<Column> ShiftLeft(const KernelCall& call) {
  return ByType<ShiftInteger<true>, ShiftBytes<true>>(call);
}
Result<Column> ShiftRight(const KernelCall& call) {
  return ByType<ShiftInteger<false>, ShiftBytes<false>>(call);
}
Result<Column> BitCount(const KernelCall& call) {
  return ByType<CountInInteger, CountInBytes>(call);
}

}  // namespace tarn::number_kernels
