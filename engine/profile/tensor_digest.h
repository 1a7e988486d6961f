#pragma once

#include "engine/core/tensor.h"

namespace ty {

/// Over the finite values, except where it says otherwise. Strings count as their lengths.
struct TensorStatistics {
    std::int64_t count = 0; ///< Of all values.
    std::int64_t zeros = 0;
    std::int64_t nans = 0;
    std::int64_t infinities = 0;
    double min = 0;
    double max = 0;
    double mean = 0;
    double deviation = 0;
    std::int64_t largestAt = -1; ///< The first index of `max`.
};

/// Not for a table.
TensorStatistics statisticsOf(const Tensor& tensor);

/// Which part of a tensor a view shows. A map is a plane of the last two axes. A row runs along the last.
struct DigestWindow {
    static constexpr std::int64_t maps = 32;
    static constexpr std::int64_t rows = 128;
    static constexpr std::int64_t columns = 64;

    std::int64_t firstMap = 0;
    std::int64_t firstRow = 0;
    std::int64_t firstColumn = 0;
    std::int64_t leaf = 0; ///< Which of a table's tensors.
    bool operator==(const DigestWindow&) const = default;
};

/// All that a view shows of a tensor. Its size is bounded, whatever the tensor's.
struct TensorDigest {
    Extents extents;
    TensorStatistics statistics;
    std::vector<std::int64_t> histogram; ///< Equal bins from min to max.
    DigestWindow window;

    /// f32, maps × height × width. Large maps are shrunk, keeping each block's largest magnitude.
    Tensor maps;

    /// The window's rows × columns, exact, in the tensor's own element type. Long strings are cut short.
    Tensor page;

    /// Of a table, of which all the above describes one tensor.
    std::string tableType;
    std::string leafPath;
    std::int64_t leafCount = 0;

    std::int64_t mapCount() const;
    std::int64_t rowCount() const;
    std::int64_t columnCount() const { return extents.empty() ? 1 : extents.back(); }
};

/// A tensor that views look at, one window after another.
class DigestedTensor {
public:
    explicit DigestedTensor(Tensor tensor) : tensor_(std::move(tensor)) {}

    const Tensor& whole() const { return tensor_; }
    TensorDigest digest(DigestWindow window);

private:
    Tensor tensor_;
};

TensorDigest digestOf(const Tensor& tensor, DigestWindow window = {});

} // namespace ty
