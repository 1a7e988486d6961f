#pragma once

#include "engine/backends/cpu/layouts.h"

namespace ty::cpu {

/// The fast kernels compute only f32 exactly as ONNX does, and they leave empty tensors' results unwritten.
/// An operator that commutes with a quantiser only picks among its values, so it is exact on bytes too.
inline bool suitsFastKernels(const NodeContext& context) {
    const Node& node = context.node();
    const bool picksBytes = context.traits().int8 == Int8Rule::CommutesWithQuantiser &&
                            node.outputCount() == 1 && context.element() == ElementType::U8;
    for (int port = 0; port < node.inputCount(); ++port) {
        if (!context.has(port) || kindOfPort(node, context.definition(), port) == PortKind::Setting)
            continue;
        if ((context.element(port) != ElementType::F32 && !picksBytes) || !isConcrete(context.type(port)) ||
            context.type(port).rank() > maxLayoutRank || elementCount(context.extents(port)) == 0)
            return false;
    }
    return !node.is(own::loop) && !context.definition().openKernel;
}

} // namespace ty::cpu
