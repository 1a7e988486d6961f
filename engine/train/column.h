#pragma once

#include "engine/core/tensor.h"
#include "engine/io/files.h"

namespace ty {

/// One thing that each sample of a data set has, such as its image or its label. It need not be in memory.
struct Column {
    std::string file;
    ElementType element = ElementType::F32;
    std::int64_t count = 0;
    Extents extents; ///< Of one sample.

    /// Fills sampleBytes() bytes. Any thread may call it. Throws Error, naming the file.
    std::function<void(std::int64_t sample, std::byte* target)> read;

    /// Where a person finds a sample, if not by its number in the file.
    std::function<std::string(std::int64_t sample)> locate;

    Texts classes; ///< What a label's numbers stand for, if the data says.

    std::size_t sampleBytes() const { return elementCount(extents) * bytesOf(element); }
    std::string placeOf(std::int64_t sample) const;

    /// One after another, along a new first axis.
    Tensor gather(std::span<const std::int64_t> samples) const;
};

/// These take the samples from an array's first axis, and throw Error naming the file.
Column columnOf(const Tensor& array, const std::string& file);
Column openNpyColumn(const Path& path);

/// MNIST's format, plain or in gzip.
Column openIdxColumn(const Path& path);

} // namespace ty
