#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

/// The limits that keep a tokenizer's time and memory in proportion to its file and its text.
namespace ty::tokenizing {

constexpr std::size_t maxFileBytes = 128U << 20U;
constexpr std::size_t maxTextBytes = 256U << 20U;
constexpr std::int64_t maxTokenId = (1 << 24) - 1;

/// Applies to tokens that are searched for in a text: added ones, and those of WordPiece and Unigram. It
/// applies to the prefixes and suffixes of models too.
constexpr std::size_t maxTokenBytes = 1024;

/// For each of the normalizer, pre-tokenizer, post-processor and decoder, with nested sequences flattened.
constexpr std::size_t maxSteps = 64;

/// The special tokens and texts that a post-processor puts together.
constexpr std::size_t maxTemplateItems = 256;

constexpr std::size_t maxGrowthFactor = 64;
constexpr std::size_t maxGrownBytes = 1U << 30U;

/// How long normalising, pre-tokenizing or decoding may make a text.
constexpr std::size_t allowedBytes(std::size_t originalBytes) {
    return std::min(maxGrowthFactor * (originalBytes + 4), maxGrownBytes);
}

} // namespace ty::tokenizing
