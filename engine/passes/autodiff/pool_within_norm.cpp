// Before: y = MaxPool(BatchStatisticsNorm(x))      After: y = PooledNorm(x)
//
// The norm keeps or reverses the order of each channel's values. So the pool can pick from x, and neither the
// norm's large result nor its gradient is ever stored.

#include "engine/ops/common/window.h"
#include "engine/ops/training/pooled_norm.h"
#include "engine/passes/autodiff/training.h"

#include <algorithm>

namespace ty {

void poolWithinNorm(Rewriter& rewriter, const Node& pool) {
    const Node* norm = rewriter.match(pool, givesF32("MaxPool")) ? rewriter.producerOf(pool, 0) : nullptr;
    if (!norm || !norm->is(own::batchStatisticsNorm) || rewriter.onlyReaderOf(*norm) != &pool)
        return;
    const NodeContext context = rewriter.contextOf(pool);
    const ops::Window window = ops::windowOf(context);
    const auto tiles = [](const ops::WindowAxis& axis) {
        return axis.stride == axis.kernel && axis.dilation == 1 && axis.padBegin == 0 && axis.padEnd == 0 &&
               axis.output == floorDivide(axis.input, axis.kernel);
    };
    if (window.size() != 2 || !std::ranges::all_of(window, tiles))
        return;
    rewriter.update(norm->id, [&](Node& node) {
        node.op = own::pooledNorm.type;
        node.attributes["height"] = window[0].kernel;
        node.attributes["width"] = window[1].kernel;
    });
    rewriter.mergeIntoProducer(pool);
}

} // namespace ty
