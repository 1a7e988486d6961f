#pragma once

#include "engine/core/tensor.h"

#include <algorithm>

/// These functions read many elements of any type. No other code for digests is instantiated for each element
/// type.
namespace ty {

/// The elements at `start`, `start + stride` and so on. Strings count as their lengths.
void loadNumbers(const Tensor& tensor, std::int64_t start, std::int64_t stride, std::span<double> numbers);

/// Calls `visit(numbers, done)` for `count` such elements, in chunks that stay in the processor's cache.
/// `done` is how many came before the chunk.
template <class Visit>
void forEachChunk(const Tensor& tensor, std::int64_t start, std::int64_t stride, std::int64_t count,
                  const Visit& visit) {
    std::array<double, 1024> buffer;
    for (std::int64_t done = 0; done < count; done += std::ssize(buffer)) {
        const std::span<double> numbers(buffer.data(), std::min(std::ssize(buffer), count - done));
        loadNumbers(tensor, start + done * stride, stride, numbers);
        visit(std::span<const double>(numbers), done);
    }
}

/// The elements at these row-major indices, exactly, in a tensor of `extents`.
Tensor elementsAt(const Tensor& tensor, std::span<const std::int64_t> indices, const Extents& extents);

} // namespace ty
