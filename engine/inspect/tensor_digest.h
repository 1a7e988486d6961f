#pragma once

#include "engine/inspect/tensor_planes.h"
#include "engine/inspect/tensor_ranking.h"
#include "engine/inspect/tensor_statistics.h"

namespace ty {

/// A rectangle of a tensor that is shown as a grid, with the last axis as its columns and all other axes
/// flattened into its rows.
struct CellRange {
    std::int64_t firstRow = 0;
    std::int64_t firstColumn = 0;
    std::int64_t rows = 0;
    std::int64_t columns = 0;

    bool contains(std::int64_t row, std::int64_t column) const {
        return row >= firstRow && row < firstRow + rows && column >= firstColumn &&
               column < firstColumn + columns;
    }
    bool operator==(const CellRange&) const = default;
};

/// Which parts of a tensor a view shows. Only those are computed.
struct DigestWindow {
    static constexpr std::int64_t maxPageCells = 1 << 16;

    CellRange page{.rows = 128, .columns = 64};
    std::optional<PlaneWindow> planes;
    std::optional<ScoreRow> ranked;
    std::int64_t leaf = 0; ///< For a table, the index of the tensor to show.
    bool operator==(const DigestWindow&) const = default;
};

/// All that a view shows of a tensor. Its size is bounded, whatever the tensor's.
struct TensorDigest {
    Extents extents;
    TensorStatistics statistics;
    Bins histogram;

    /// Rows × columns, exact, in the tensor's own element type. Long strings are cut short.
    Tensor page;
    CellRange pageRange; ///< The requested page, clipped to the tensor.

    // Each of these is empty unless the window requested it and the request fits the tensor.
    std::optional<Planes> planes;
    std::optional<Ranking> ranking;

    // These are set only for a table. The fields above then describe one of its tensors.
    std::string tableType;
    std::string leafPath;
    std::int64_t leaf = 0;
    std::int64_t leafCount = 0;

    ElementType element() const { return page.element(); }
};

/// All the cells of a tensor of these extents.
CellRange cellsOf(const Extents& extents);

/// A tensor from which views request digests, one window after another. Results that need a pass over all its
/// elements are cached.
class DigestedTensor {
public:
    explicit DigestedTensor(Tensor tensor) : tensor_(std::move(tensor)) {}

    const Tensor& whole() const { return tensor_; }
    TensorDigest digest(const DigestWindow& window);

private:
    struct CachedLeaf {
        explicit CachedLeaf(const Tensor& leaf);

        Tensor tensor;
        TensorStatistics statistics;
        Bins histogram;
        PlaneCutter cutter;
        std::optional<Ranking> latestRanking;
    };

    Tensor tensor_;
    std::map<std::int64_t, CachedLeaf> leaves_;
};

TensorDigest digestOf(const Tensor& tensor, const DigestWindow& window = {});

} // namespace ty
