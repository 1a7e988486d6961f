#pragma once

#include "engine/backends/cpu/layouts.h"

namespace ty::cpu {

/// Whether the node may run on the native kernels or oneDNN. They match ONNX only for f32, and do not write
/// the results of empty inputs. An operator that commutes with a quantiser only selects among its input
/// values, so it is exact on u8 too.
inline bool suitsFastKernels(const NodeContext& context) {
    const Node& node = context.node();
    const bool selectsU8 = context.traits().int8 == Int8Rule::CommutesWithQuantiser &&
                           node.outputCount() == 1 && context.element() == ElementType::U8;
    for (int port = 0; port < node.inputCount(); ++port) {
        if (!context.has(port) || kindOfPort(node, context.definition(), port) == PortKind::Setting)
            continue;
        if ((context.element(port) != ElementType::F32 && !selectsU8) || !isConcrete(context.type(port)) ||
            context.type(port).rank() > maxLayoutRank || product(context.shape(port)) == Dim(0))
            return false;
    }
    return !node.is(own::loop) && !context.definition().dynamicShapeKernel;
}

} // namespace ty::cpu
