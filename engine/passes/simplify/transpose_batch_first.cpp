// Before: y, h = LSTM(x, h0), with the batch first
// After:  y', h' = LSTM(Transpose(x), Transpose(h0));  y = Transpose(y');  h = Transpose(h')
//
// The fast kernels take only this form, and so does ONNX Runtime.

#include "engine/ops/common/recurrent.h"
#include "engine/passes/passes.h"

namespace ty {

void transposeBatchFirst(Rewriter& rewriter, const Node& layer) {
    const auto* layout = attributeOf<std::int64_t>(layer, "layout");
    if (!layout || *layout == 0 || !ops::isRecurrent(layer) || layer.feedsBackward)
        return;
    const Integers swap{1, 0, 2};
    const auto transposed = [builder = rewriter.builderFor(layer)](const Source& source,
                                                                   const Integers& order) {
        return builder.add("transposed", "Transpose", {source}, {{"perm", order}});
    };
    Node stepsFirst = rewriter.current(layer);
    stepsFirst.attributes.erase("layout");
    for (const int port : {0, ops::RecurrentPort::firstHidden, ops::RecurrentPort::firstCell}) {
        if (layer.hasInput(port))
            stepsFirst.setInput(port, transposed(rewriter.currentInput(layer, port), swap));
    }
    for (int port = 0; port < layer.outputCount(); ++port) {
        const Value result{layer.id, port};
        if (rewriter.readersOf(result).empty())
            continue;
        // The output's imported name moves to the Transpose, which has the layout that the name referred to.
        const Value restored = transposed(result, port == 0 ? Integers{2, 0, 1, 3} : swap);
        rewriter.update(restored.node,
                        [&](Node& node) { std::swap(node.outputs[0], stepsFirst.outputs[port]); });
        rewriter.redirectReaders(result, restored);
    }
    rewriter.update(layer.id, [&](Node& node) { node = stepsFirst; });
}

} // namespace ty
