#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace ty {

/// The number format in which f32 layers with constant weights multiply. Their sums, and all other nodes,
/// keep full precision.
enum class Precision : std::uint8_t {
    F32,
    Bf16,
    Int8, ///< Dynamic quantisation: each run measures the range of each layer's input.
};

inline constexpr std::array<std::string_view, 3> precisionNames{"f32", "bf16", "int8"};

inline std::string_view nameOf(Precision precision) {
    return precisionNames.at(static_cast<std::size_t>(precision));
}

inline std::optional<Precision> precisionNamed(std::string_view name) {
    for (std::size_t index = 0; index < precisionNames.size(); ++index) {
        if (precisionNames[index] == name)
            return static_cast<Precision>(index);
    }
    return std::nullopt;
}

/// Without VNNI, pairs of int8 products are added in 16 bits. Weights up to this magnitude cannot overflow
/// that sum.
inline constexpr int largestSevenBitWeight = 64;

/// A processor's support for bf16 and int8 arithmetic.
struct PrecisionSupport {
    bool hasBf16Kernels = false; ///< The kernels may emulate bf16 instructions.
    bool hasBf16Instructions = false;
    bool hasVnni = false;

    int largestQuantisedWeight() const { return hasVnni ? 127 : largestSevenBitWeight; }
    bool multipliesExactly(int leastWeight, int largestWeight) const {
        return hasVnni ? leastWeight >= -128 && largestWeight <= 127
                       : leastWeight >= -largestSevenBitWeight && largestWeight <= largestSevenBitWeight;
    }
};

/// What passes need to know to choose a layer's number format.
struct LayerArithmetic {
    Precision precision = Precision::F32;
    PrecisionSupport support;
};

} // namespace ty
