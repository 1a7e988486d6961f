#pragma once

#include "engine/core/os/files.h"
#include "engine/ir/graph.h"

/// From a sound file to the values that an Input takes. Throws Error.
namespace ty {

/// Judges by the extension alone.
bool isSoundFile(const Path& path);

class SoundEncoder {
public:
    /// Throws Error unless the Input states its sample rate.
    explicit SoundEncoder(const Node& input);

    /// Whether every sound gets the same shape, by being cut or padded.
    bool hasFixedLength() const { return clipLength_ > 0; }

    /// With a batch axis of 1, if the Input has one. `file` is not read if the length is fixed.
    Extents shapeFor(std::string_view file) const;

    /// As f32. `remark` is set if the end of the sound is left out.
    Tensor encode(std::string_view file, std::string* remark = nullptr) const;

    /// The same, but a sound that is longer than the Input's is not cut.
    Tensor encodeWhole(std::string_view file) const;

private:
    Tensor encodeSamples(std::vector<float> samples, std::int64_t length) const;
    Extents shapeOfLength(std::int64_t length) const;

    Shape shape_;
    std::int64_t rate_;
    std::string form_;
    std::size_t timeAxis_ = 0;
    std::int64_t bins_ = 0;
    std::int64_t fftSize_ = 0;
    std::int64_t hop_ = 1;
    std::int64_t clipLength_ = 0;
};

} // namespace ty
