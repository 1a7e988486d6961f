#include "engine/ops/builtin.h"

#include "engine/ops/families.h"

namespace ty {

const Registry& builtinOperators() {
    static const Registry registry = [] {
        using namespace ops;
        Registry filled;
        for (const auto add :
             {addInterface, addConvolution, addLinear, addBatchNorm, addLocalResponseNorm, addControl,
              addElementwise, addSoftmax, addPooling, addReductions, addConcat, addViews})
            add(filled);
        return filled;
    }();
    return registry;
}

} // namespace ty
