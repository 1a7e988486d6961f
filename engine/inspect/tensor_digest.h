#pragma once

#include "engine/inspect/tensor_planes.h"
#include "engine/inspect/tensor_ranking.h"
#include "engine/inspect/tensor_statistics.h"

namespace ty {

/// Part of a tensor that is laid out as a table, with a row for each run along its last axis.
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
    std::int64_t leaf = 0; ///< Which of a table's tensors.
    bool operator==(const DigestWindow&) const = default;
};

/// All that a view shows of a tensor. Its size is bounded, whatever the tensor's.
struct TensorDigest {
    Extents extents;
    TensorStatistics statistics;
    Bins histogram;

    /// Rows × columns, exact, in the tensor's own element type. Long strings are cut short.
    Tensor page;
    CellRange pageRange; ///< As much of the window's page as the tensor has.

    // Each is empty unless the window asked for it, and fits the tensor.
    std::optional<Planes> planes;
    std::optional<Ranking> ranking;

    // Of a table, of which all the above describes one tensor.
    std::string tableType;
    std::string leafPath;
    std::int64_t leaf = 0;
    std::int64_t leafCount = 0;

    ElementType element() const { return page.element(); }
};

/// All the cells of a tensor of these extents.
CellRange cellsOf(const Extents& extents);

/// A tensor that views look at, one window after another. What takes all its elements is computed once.
class DigestedTensor {
public:
    explicit DigestedTensor(Tensor tensor) : tensor_(std::move(tensor)) {}

    const Tensor& whole() const { return tensor_; }
    TensorDigest digest(const DigestWindow& window);

private:
    struct StudiedLeaf {
        explicit StudiedLeaf(const Tensor& leaf);

        Tensor tensor;
        TensorStatistics statistics;
        Bins histogram;
        PlaneCutter cutter;
        std::optional<Ranking> latestRanking;
    };

    Tensor tensor_;
    std::map<std::int64_t, StudiedLeaf> leaves_;
};

TensorDigest digestOf(const Tensor& tensor, const DigestWindow& window = {});

} // namespace ty
