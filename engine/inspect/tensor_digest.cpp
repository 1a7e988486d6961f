#include "engine/inspect/tensor_digest.h"

#include "engine/inspect/tensor_elements.h"

#include <format>

namespace ty {
namespace {

constexpr std::size_t maxShownStringBytes = 256;

CellRange clippedPage(const CellRange& wanted, const CellRange& all) {
    const auto upTo = [](std::int64_t value, std::int64_t most) {
        return std::clamp<std::int64_t>(value, 0, most);
    };
    CellRange page{upTo(wanted.firstRow, all.rows), upTo(wanted.firstColumn, all.columns)};
    page.columns = upTo(wanted.columns, std::min(all.columns - page.firstColumn, DigestWindow::maxPageCells));
    const std::int64_t mostRows = DigestWindow::maxPageCells / std::max<std::int64_t>(page.columns, 1);
    page.rows = upTo(wanted.rows, std::min(all.rows - page.firstRow, mostRows));
    return page;
}

Tensor pageOf(const Tensor& tensor, const CellRange& range) {
    const std::int64_t rowLength = cellsOf(tensor.extents()).columns;
    std::vector<std::int64_t> indices;
    for (std::int64_t row = range.firstRow; row < range.firstRow + range.rows; ++row) {
        for (std::int64_t column = 0; column < range.columns; ++column)
            indices.push_back(row * rowLength + range.firstColumn + column);
    }
    if (tensor.element() != ElementType::String)
        return elementsAt(tensor, indices, {range.rows, range.columns});

    std::vector<std::string> texts;
    for (const std::int64_t index : indices) {
        const std::string_view text = tensor.values<std::string_view>()[index];
        texts.emplace_back(text.substr(0, maxShownStringBytes));
        if (text.size() > maxShownStringBytes)
            texts.back() += std::format("… ({} bytes in all)", text.size());
    }
    return Tensor::fromStrings({range.rows, range.columns}, texts);
}

} // namespace

CellRange cellsOf(const Extents& extents) {
    const std::int64_t count = elementCount(extents);
    const std::int64_t columns = extents.empty() ? 1 : extents.back();
    return count == 0 ? CellRange() : CellRange{.rows = count / columns, .columns = columns};
}

DigestedTensor::CachedLeaf::CachedLeaf(const Tensor& leaf)
    : tensor(leaf), statistics(statisticsOf(leaf)), histogram(binsOf(leaf, statistics)), cutter(leaf) {}

TensorDigest DigestedTensor::digest(const DigestWindow& window) {
    TensorDigest digest;
    Leaf leaf{ElementType::F32, {0}};
    if (tensor_.type().isTable()) {
        const std::vector<Leaf> leaves = leavesOf(tensor_.type());
        digest.leafCount = std::ssize(leaves);
        digest.leaf = window.leaf >= 0 && window.leaf < digest.leafCount ? window.leaf : 0;
        leaf = leaves.empty() ? leaf : leaves[digest.leaf];
        digest.tableType = toString(tensor_.type());
        digest.leafPath = leaf.path;
    }
    if (!leaves_.contains(digest.leaf))
        leaves_.try_emplace(digest.leaf, tensor_.leaf(leaf));
    CachedLeaf& cached = leaves_.at(digest.leaf);

    digest.extents = cached.tensor.extents();
    digest.statistics = cached.statistics;
    digest.histogram = cached.histogram;
    digest.pageRange = clippedPage(window.page, cellsOf(digest.extents));
    digest.page = pageOf(cached.tensor, digest.pageRange);
    if (window.planes)
        digest.planes = cached.cutter.cut(*window.planes);
    if (window.ranked) {
        if (!cached.latestRanking || cached.latestRanking->row != *window.ranked)
            cached.latestRanking = rankingOf(cached.tensor, *window.ranked);
        digest.ranking = cached.latestRanking;
    }
    return digest;
}

TensorDigest digestOf(const Tensor& tensor, const DigestWindow& window) {
    return DigestedTensor(tensor).digest(window);
}

} // namespace ty
