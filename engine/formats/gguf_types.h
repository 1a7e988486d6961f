#pragma once

#include "engine/core/element_type.h"

#include <string_view>

namespace ty {

/// How GGUF stores a tensor's values: as floats, or in blocks of codes. Every kind of block is read, without
/// loss, as codes of 4 or 8 bits that stand for scale × (code − zero point), with a scale for each group of
/// 16 or 32.
struct GgufType {
    std::string_view name;
    std::int64_t blockLength = 1;
    std::int64_t blockBytes = 0;
    std::optional<ElementType> floats;

    int bits = 0;
    std::int64_t groupLength = 0;
    bool hasZeroPoints = false; ///< Otherwise the middle code stands for zero.

    /// Writes a byte for each code of one block.
    void (*readCodes)(const std::uint8_t* block, std::uint8_t* codes) = nullptr;

    struct Group {
        float scale = 0;
        float zeroPoint = 0;
    };
    Group (*readGroup)(const std::uint8_t* block, int group) = nullptr;

    /// Throws Error, naming the type, if it is not supported.
    static const GgufType& withCode(std::uint32_t code);
};

} // namespace ty
