#pragma once

#include "engine/core/os/files.h"
#include "engine/core/tensor.h"
#include "engine/core/text.h"

#include <map>
#include <mutex>
#include <optional>

namespace ty {

/// One thing that each sample of a data set has, such as its image or its label. It need not be in memory.
struct Column {
    std::string file;
    ElementType element = ElementType::F32;
    std::int64_t count = 0;
    Extents extents; ///< Of one sample.

    /// Fills in all its elements. Any thread may call it. Throws Error, naming the file.
    std::function<void(std::int64_t sample, std::byte* target)> read;

    /// Where a person finds a sample, if not by its number in the file.
    std::function<std::string(std::int64_t sample)> locate;

    Texts classes; ///< What a label's numbers stand for, if the data says.

    /// Where each sample is a file: its path in the data's folder.
    std::function<Path(std::int64_t sample)> fileOf;

    /// Where each sample has sizes of its own: those, as shapeOf() gives them. `extents` is then unused.
    std::shared_ptr<const std::vector<Extents>> shapes;

    std::size_t sampleBytes() const { return elementCount(extents) * bytesOf(element); }
    std::string placeOf(std::int64_t sample) const;

    /// With the axis of the batch. That is 1, except in a file that holds a whole run's input.
    Extents shapeOf(std::int64_t sample) const;

    /// One after another along that axis. They must be of one shape.
    Tensor gather(std::span<const std::int64_t> samples) const;
};

/// Keeps what is dear to read again, up to a bound on its bytes. Any thread may use it.
class RememberedTensors {
public:
    Tensor get(std::int64_t key, const std::function<Tensor()>& read);

private:
    std::mutex mutex_;
    std::map<std::int64_t, Tensor> tensors_;
    std::size_t bytes_ = 0;
    std::optional<std::pair<std::int64_t, Tensor>> latest_;
};

/// These take the samples from an array's first axis, and throw Error naming the file.
Column columnOf(const Tensor& array, const std::string& file);
Column openNpyColumn(const Path& path);

/// MNIST's format, plain or in gzip.
Column openIdxColumn(const Path& path);

} // namespace ty
