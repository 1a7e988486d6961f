#include "engine/formats/gguf_types.h"

#include "engine/core/error.h"
#include "engine/core/halves.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

namespace ty {
namespace gguf_blocks {
namespace {

using Block = const std::uint8_t*;
using Group = GgufType::Group;

float halfAt(Block bytes) {
    std::uint16_t bits = 0;
    std::memcpy(&bits, bytes, sizeof bits);
    return floatOfF16(bits);
}

int bitsOf(int byte, int first, int count) { return byte >> first & ((1 << count) - 1); }

/// For values that are scale × code + least. If the scale is 0, one that is too small to count stands in.
Group startingAt(float least, float scale) {
    constexpr float negligible = 0x1p-80F;
    const float used = scale != 0 || least == 0 ? scale : negligible;
    return {used, used == 0 ? 0 : -least / used};
}

/// Calls `codeAt(run, place)` for each code of a block of `Runs` runs.
template <int Runs, int RunLength, class CodeAt>
void fill(std::uint8_t* __restrict codes, const CodeAt& codeAt) {
    for (int run = 0; run < Runs; ++run) {
        for (int at = 0; at < RunLength; ++at)
            codes[run * RunLength + at] = static_cast<std::uint8_t>(codeAt(run, at));
    }
}

// Blocks of 32 start with their scale, and perhaps their least value.

Group onlyScale(Block block, int /*group*/) { return {halfAt(block)}; }
Group scaleAndLeast(Block block, int /*group*/) { return startingAt(halfAt(block + 2), halfAt(block)); }

template <int Start>
void fourBits(Block block, std::uint8_t* codes) {
    fill<2, 16>(codes, [=](int half, int at) { return bitsOf(block[Start + at], 4 * half, 4); });
}

/// The fifth bits come first.
template <int Start, int Added>
void fiveBits(Block block, std::uint8_t* codes) {
    fill<2, 16>(codes, [=](int half, int at) {
        return Added + bitsOf(block[Start + 4 + at], 4 * half, 4) +
               16 * bitsOf(block[Start + 2 * half + at / 8], at % 8, 1);
    });
}

void eightBits(Block block, std::uint8_t* codes) {
    fill<1, 32>(codes, [=](int, int at) { return block[2 + at] ^ 0x80; });
}

// The K-quants have blocks of 256, whose groups' scales are themselves codes.

int twoBitsAt(Block bytes, int run, int at) { return bitsOf(bytes[run / 4 * 32 + at], run % 4 * 2, 2); }
int fourBitsAt(Block bytes, int run, int at) { return bitsOf(bytes[run / 2 * 32 + at], run % 2 * 4, 4); }

void codesOfQ2(Block block, std::uint8_t* codes) {
    fill<8, 32>(codes, [=](int run, int at) { return twoBitsAt(block + 16, run, at); });
}

Group groupOfQ2(Block block, int group) {
    return startingAt(-halfAt(block + 82) * static_cast<float>(bitsOf(block[group], 4, 4)),
                      halfAt(block + 80) * static_cast<float>(bitsOf(block[group], 0, 4)));
}

void codesOfQ3(Block block, std::uint8_t* codes) {
    fill<8, 32>(codes, [=](int run, int at) {
        return 4 + twoBitsAt(block + 32, run, at) + 4 * bitsOf(block[at], run, 1);
    });
}

Group groupOfQ3(Block block, int group) {
    const int code = bitsOf(block[96 + group % 8], group / 8 * 4, 4) +
                     16 * bitsOf(block[104 + group % 4], group / 4 * 2, 2);
    return {halfAt(block + 108) * static_cast<float>(code - 32)};
}

void codesOfQ4(Block block, std::uint8_t* codes) {
    fill<8, 32>(codes, [=](int run, int at) { return fourBitsAt(block + 16, run, at); });
}

void codesOfQ5(Block block, std::uint8_t* codes) {
    fill<8, 32>(codes, [=](int run, int at) {
        return fourBitsAt(block + 48, run, at) + 16 * bitsOf(block[16 + at], run, 1);
    });
}

/// Twelve bytes hold eight scales and eight least values, of 6 bits each.
Group groupOfQ4Or5(Block block, int group) {
    const auto codeOf = [&](int kind) {
        const int own = block[4 + 4 * kind + group % 4];
        return static_cast<float>(group < 4 ? bitsOf(own, 0, 6)
                                            : bitsOf(block[8 + group], 4 * kind, 4) + 16 * bitsOf(own, 6, 2));
    };
    return startingAt(-halfAt(block + 2) * codeOf(1), halfAt(block) * codeOf(0));
}

void codesOfQ6(Block block, std::uint8_t* codes) {
    fill<8, 32>(codes, [=](int run, int at) {
        return 96 + bitsOf(block[run / 4 * 64 + run % 2 * 32 + at], run % 4 / 2 * 4, 4) +
               16 * twoBitsAt(block + 128, run, at);
    });
}

Group groupOfQ6(Block block, int group) {
    return {halfAt(block + 208) * static_cast<float>(static_cast<std::int8_t>(block[192 + group]))};
}

const std::map<std::uint32_t, GgufType>& types() {
    static const std::map<std::uint32_t, GgufType> all{
        {0, {"F32", 1, 4, ElementType::F32}},
        {1, {"F16", 1, 2, ElementType::F16}},
        {30, {"BF16", 1, 2, ElementType::BF16}},
        {2, {"Q4_0", 32, 18, {}, 4, 32, false, fourBits<2>, onlyScale}},
        {3, {"Q4_1", 32, 20, {}, 4, 32, true, fourBits<4>, scaleAndLeast}},
        {6, {"Q5_0", 32, 22, {}, 8, 32, false, fiveBits<2, 112>, onlyScale}},
        {7, {"Q5_1", 32, 24, {}, 8, 32, true, fiveBits<4, 0>, scaleAndLeast}},
        {8, {"Q8_0", 32, 34, {}, 8, 32, false, eightBits, onlyScale}},
        {10, {"Q2_K", 256, 84, {}, 4, 16, true, codesOfQ2, groupOfQ2}},
        {11, {"Q3_K", 256, 110, {}, 4, 16, false, codesOfQ3, groupOfQ3}},
        {12, {"Q4_K", 256, 144, {}, 4, 32, true, codesOfQ4, groupOfQ4Or5}},
        {13, {"Q5_K", 256, 176, {}, 8, 32, true, codesOfQ5, groupOfQ4Or5}},
        {14, {"Q6_K", 256, 210, {}, 8, 16, false, codesOfQ6, groupOfQ6}},
    };
    return all;
}

std::string nameOfUnsupported(std::uint32_t code) {
    static const std::map<std::uint32_t, std::string> names{
        {9, "Q8_1"},   {15, "Q8_K"},   {16, "IQ2_XXS"}, {17, "IQ2_XS"}, {18, "IQ3_XXS"},
        {19, "IQ1_S"}, {20, "IQ4_NL"}, {21, "IQ3_S"},   {22, "IQ2_S"},  {23, "IQ4_XS"},
        {29, "IQ1_M"}, {34, "TQ1_0"},  {35, "TQ2_0"},   {39, "MXFP4"}};
    return names.contains(code) ? names.at(code) : std::format("number {}", code);
}

} // namespace
} // namespace gguf_blocks

const GgufType& GgufType::withCode(std::uint32_t code) {
    const auto found = gguf_blocks::types().find(code);
    if (found == gguf_blocks::types().end())
        fail("its type {} is not supported; use a file in Q8_0, Q4_0, a K-quant or floats",
             gguf_blocks::nameOfUnsupported(code));
    return found->second;
}

} // namespace ty
