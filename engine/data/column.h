#pragma once

#include "engine/core/os/files.h"
#include "engine/core/tensor.h"
#include "engine/core/text.h"

#include <map>
#include <mutex>
#include <optional>

namespace ty {

/// One field of a data set's samples, such as the image or the label. It need not be in memory.
struct Column {
    std::string file;
    ElementType element = ElementType::F32;
    std::int64_t count = 0;
    Extents extents; ///< The shape of one sample.

    /// Writes all of a sample's elements to `target`. Any thread may call it. Throws Error, naming the file.
    std::function<void(std::int64_t sample, std::byte* target)> read;

    /// Describes a sample's location for messages. If it is unset, the file and the sample's number are used.
    std::function<std::string(std::int64_t sample)> locate;

    /// Set for text, and for a narrow table. It returns a sample as people read it.
    std::function<std::string(std::int64_t sample)> textOf;

    Texts classes; ///< The class names of a label column, if the data has any.

    /// Set if each sample is a file. It returns the path within the data's folder.
    std::function<Path(std::int64_t sample)> fileOf;

    /// Set if each sample has its own shape, which is stored as shapeOf() returns it. `extents` is then
    /// unused.
    std::shared_ptr<const std::vector<Extents>> shapes;

    bool isDecoded = false; ///< Reading is slow work, so gather() shares it among the cores.

    std::size_t sampleBytes() const { return elementCount(extents) * bytesOf(element); }
    std::string placeOf(std::int64_t sample) const;

    /// A sample's shape, including the batch axis. The batch is 1, except in a file that holds a whole run's
    /// input.
    Extents shapeOf(std::int64_t sample) const;

    /// Concatenates samples along the batch axis. They must all have the same shape.
    Tensor gather(std::span<const std::int64_t> samples) const;
};

/// Caches tensors that are expensive to read, up to a limit in bytes. Any thread may use it.
class TensorCache {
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
