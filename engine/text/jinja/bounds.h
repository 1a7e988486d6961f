#pragma once

#include "engine/core/error.h"

#include <cstddef>

/// The limits on a template's time, memory and stack.
namespace ty::jinja {

constexpr std::size_t maxSourceBytes = 256U << 10U;
constexpr std::size_t maxNameBytes = 128;

/// For blocks, brackets and prefix operators in the source.
constexpr std::size_t maxNesting = 64;

/// For all that is under way at once in a rendering: blocks, operators, macros, and the levels of a value
/// that is printed or compared.
constexpr std::size_t maxDepth = 256;

/// A step is a node of the tree, an item that is visited, or `bytesPerStep` of text that is read.
constexpr std::size_t maxRenderSteps = 4'000'000;
constexpr std::size_t bytesPerStep = 32;

/// For any text, and so for the output.
constexpr std::size_t maxValueBytes = 16U << 20U;

/// For any list. Jinja's sandbox has the same limit for a range.
constexpr std::size_t maxItems = 100'000;

/// For all the texts and lists that one rendering makes.
constexpr std::size_t maxMadeBytes = 128U << 20U;

/// Counts one level of recursion for as long as it lives.
class Descent {
public:
    Descent(std::size_t& depth, std::size_t limit) : depth_(depth) {
        if (depth_ >= limit)
            fail("the template nests more than {} deep", limit);
        ++depth_;
    }
    Descent(const Descent&) = delete;
    Descent& operator=(const Descent&) = delete;
    ~Descent() { --depth_; }

private:
    std::size_t& depth_;
};

} // namespace ty::jinja
