#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace ty {

/// What the f32 layers that have constant weights multiply in. Their sums, and all other nodes, stay wide.
enum class Precision : std::uint8_t {
    F32,
    Bf16,
    Int8, ///< Each run finds the range of each layer's input, so nothing is calibrated.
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

/// Without VNNI, pairs of byte products are added in 16 bits, which only weights up to this never overflow.
inline constexpr int largestSevenBitWeight = 64;

/// What a processor can do with narrow numbers.
struct PrecisionSupport {
    bool hasBf16Kernels = false; ///< They may be emulated.
    bool hasBf16Instructions = false;
    bool hasVnni = false;

    int largestWeightStep() const { return hasVnni ? 127 : largestSevenBitWeight; }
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
