#pragma once

#include <compare>
#include <string_view>

namespace ty {

/// The domain of the operators that ONNX lacks, such as Input, Output, Switch and Merge.
inline constexpr std::string_view ownDomain = "tensoryard";

/// An operator's identity. Two domains may each have an operator of the same type.
struct OperatorName {
    std::string_view type;
    std::string_view domain; ///< Empty for ONNX's operators.

    /// A literal such as "Conv" names one of ONNX's operators.
    constexpr OperatorName(const char* onnxType) : type(onnxType) {} // NOLINT(google-explicit-constructor)
    constexpr OperatorName(std::string_view ofDomain, std::string_view ofType)
        : type(ofType), domain(ofDomain) {}

    auto operator<=>(const OperatorName&) const = default;
};

/// The operators of our own domain that other code has to recognise.
namespace own {

// These give a graph its structure.
inline constexpr OperatorName input{ownDomain, "Input"};
inline constexpr OperatorName output{ownDomain, "Output"};
inline constexpr OperatorName embedding{ownDomain, "Embedding"};
inline constexpr OperatorName switchNode{ownDomain, "Switch"};
inline constexpr OperatorName merge{ownDomain, "Merge"};
inline constexpr OperatorName module{ownDomain, "Module"};
inline constexpr OperatorName loop{ownDomain, "Loop"};
inline constexpr OperatorName bodyInput{ownDomain, "BodyInput"};
inline constexpr OperatorName bodyOutput{ownDomain, "BodyOutput"};
inline constexpr OperatorName sample{ownDomain, "Sample"};
inline constexpr OperatorName isTraining{ownDomain, "IsTraining"};

// Only passes make these.
inline constexpr OperatorName accumulate{ownDomain, "Accumulate"};
inline constexpr OperatorName addDequantised{ownDomain, "AddDequantised"};
inline constexpr OperatorName backward{ownDomain, "Backward"};
inline constexpr OperatorName batchStatisticsNorm{ownDomain, "BatchStatisticsNorm"};
inline constexpr OperatorName blockRows{ownDomain, "BlockRows"};
inline constexpr OperatorName fillLike{ownDomain, "FillLike"};
inline constexpr OperatorName joinRows{ownDomain, "JoinRows"};
inline constexpr OperatorName nanToZero{ownDomain, "NanToZero"};
inline constexpr OperatorName maskedFill{ownDomain, "MaskedFill"};
inline constexpr OperatorName randomSeed{ownDomain, "RandomSeed"};
inline constexpr OperatorName routeRows{ownDomain, "RouteRows"};
inline constexpr OperatorName scaledSilu{ownDomain, "ScaledSilu"};
inline constexpr OperatorName sizes{ownDomain, "Sizes"};
inline constexpr OperatorName sumLike{ownDomain, "SumLike"};
inline constexpr OperatorName takeRows{ownDomain, "TakeRows"};
inline constexpr OperatorName updateStatistic{ownDomain, "UpdateStatistic"};
inline constexpr OperatorName updateWeight{ownDomain, "UpdateWeight"};
inline constexpr OperatorName variable{ownDomain, "Variable"};

} // namespace own
} // namespace ty
