#pragma once

#include "engine/core/shape.h"

#include <map>
#include <optional>

namespace ty {

/// The sizes of one run's inputs, by name.
using InputShapes = std::map<std::string, Extents>;

/// "ids 1×37, mask 1×37"
std::string describe(const InputShapes& shapes);

/// How much of some inputs is only there to fill a batch. A position is a token, a frame or a pixel.
struct Padding {
    std::int64_t positions = 0;
    std::int64_t padded = 0;

    double share() const {
        return positions > 0 ? static_cast<double>(padded) / static_cast<double>(positions) : 0;
    }
    void add(const Padding& other) { *this = {positions + other.positions, padded + other.padded}; }
};

struct SizeSet {
    InputShapes shapes;
    Padding padding; ///< The total over the samples that have these shapes.
};

/// The sizes of a stream's samples. It is empty for runs that are not on a data set.
struct StreamSizes {
    std::vector<SizeSet> sets;            ///< In the order in which they first occur.
    std::vector<std::size_t> setOfSample; ///< Indices into `sets`.

    bool areMixed() const { return sets.size() > 1; }
    std::optional<std::size_t> findSetOf(std::int64_t sample) const;
};

/// Gathers the sizes of a stream, one sample after another.
class StreamSurvey {
public:
    void add(const InputShapes& shapes, const Padding& padding);
    const StreamSizes& sizes() const { return sizes_; }

private:
    StreamSizes sizes_;
    std::map<InputShapes, std::size_t> places_;
};

} // namespace ty
