#include "engine/ops/common/moves.h"

#include <algorithm>

namespace ty::ops {

std::vector<Part> entriesAt(const NodeContext& context, int port) {
    const TensorType& table = context.type(port);
    if (!table.isTable())
        failAt(port, "{} takes a table, not {}; make one with Pack table", context.definition().title,
               toString(table));
    const std::vector<std::size_t> offsets =
        isConcrete(table) ? entryOffsets(table) : std::vector<std::size_t>(table.entries.size());
    std::vector<Part> parts(offsets.size());
    for (std::size_t index = 0; index < parts.size(); ++index)
        parts[index] = {port, offsets[index], table.entries[index]};
    return parts;
}

std::vector<Part> tensorsOf(const NodeContext& context) {
    const bool isTable = context.node().inputCount() == 1 && context.type(0).isTable();
    std::vector<Part> parts = isTable ? entriesAt(context, 0) : std::vector<Part>();
    for (int port = 0; !isTable && port < context.node().inputCount(); ++port)
        parts.push_back({port, 0, context.type(port)});
    if (parts.empty())
        failAt(0, "the table is empty");
    const std::string_view noun = isTable ? "entry" : "input";
    for (std::size_t index = 0; index < parts.size(); ++index) {
        const Part& part = parts[index];
        if (part.type.isTable())
            failAt(part.port, "{} takes tensors, on wires or in one table, but {} {} is a table",
                   context.definition().title, noun, index);
        if (part.type.element != parts[0].type.element)
            failAt(part.port, "{0} {1} is {2}, but {0} 0 is {3}", noun, index, nameOf(part.type.element),
                   nameOf(parts[0].type.element));
    }
    return parts;
}

Operator moving(Operator definition, const std::function<Moves(const NodeContext&)>& movesOf) {
    definition.takes = anyValue;
    definition.kernel = [movesOf](const NodeContext& context) -> Kernel {
        return [moves = movesOf(context)](const KernelBuffers& buffers) {
            for (const Move& move : moves) {
                for (std::int64_t row = 0; row < move.rows; ++row)
                    std::copy_n(buffers.inputs[move.port] + move.from + row * move.fromStride, move.bytes,
                                buffers.outputs[0] + move.to + row * move.toStride);
            }
        };
    };
    definition.gradient = [](GradientBuilder& builder) { builder.giveByKernel(builder.wantedPorts(), {}); };
    definition.backward = [movesOf](const NodeContext& context) -> BackwardKernel {
        return [moves = movesOf(context)](const BackwardBuffers& buffers) {
            for (const Move& move : moves) {
                std::byte* gradient = buffers.gradients[move.port];
                for (std::int64_t row = 0; gradient && row < move.rows; ++row)
                    std::copy_n(buffers.gradOutput<std::byte>() + move.to + row * move.toStride, move.bytes,
                                gradient + move.from + row * move.fromStride);
            }
        };
    };
    return definition;
}

} // namespace ty::ops
