#include "engine/ops/builtin.h"

#include "engine/ops/families.h"

namespace ty {

const Registry& builtinOperators() {
    static const Registry registry = [] {
        using namespace ops;
        Registry filled;
        for (const auto add : {addInterface,     addConvolution, addLinear,
                               addDropout,       addBatchNorm,   addLocalResponseNorm,
                               addControl,       addBodyNodes,   addActivations,
                               addSoftmax,       addPooling,     addArithmetic,
                               addMatrixProduct, addSum,         addLogic,
                               addReductions,    addConcat,      addTables,
                               addViews,         addIndexing,    addCast,
                               addStrings,       addDecoders,    addBackwardSteps})
            add(filled);
        return filled;
    }();
    return registry;
}

} // namespace ty
