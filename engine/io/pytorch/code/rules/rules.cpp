#include "engine/io/pytorch/code/rules/rules.h"

namespace ty::pytorch {

Rule patternRule(std::string_view pattern) {
    return [pattern](NodeWriter& writer) {
        Exprs inputs;
        for (int port = 0; port < writer.node().inputCount(); ++port)
            inputs.push_back(writer.tensor(port));
        writer.give(parsePattern(pattern, inputs));
    };
}

Expr layerInput(NodeWriter& writer) {
    const auto* passesGradient = attributeOf<std::int64_t>(writer.node(), "propagate_back");
    return py(passesGradient && *passesGradient == 0 ? "$0.detach()" : "$0", writer.tensor(0));
}

Source biasAt(const NodeWriter& writer, int port) {
    return writer.isFilledWith(port, 0) ? Source() : writer.node().source(port);
}

Expr spatialLayer(std::string_view stem, std::size_t axes) {
    if (axes < 1 || axes > 3)
        fail("PyTorch has this layer for one to three spatial axes, not {}", axes);
    return nameExpr(std::format("nn.{}{}d", stem, axes));
}

Expr indexedAlong(const Expr& tensor, int axis, int rank, const Expr& index) {
    if (axis > 1 && axis == rank - 1)
        return py("$0[..., $1]", tensor, index);
    return py("$0[*$1, $2]", tensor, Exprs(axis, py("x[:]").parts[1]), index);
}

Expr permuted(const Expr& tensor, const Integers& order) {
    Integers moved;
    for (std::int64_t axis = 0; axis < std::ssize(order); ++axis) {
        if (order[axis] != axis)
            moved.push_back(axis);
    }
    if (moved.empty())
        return tensor;
    if (order.size() == 2)
        return tensor.is(Expr::Kind::Attribute) && tensor.text == "T" ? tensor.parts[0] : py("$0.T", tensor);
    return moved.size() == 2 ? py("$0.transpose(*$1)", tensor, moved) : py("$0.permute(*$1)", tensor, order);
}

Expr inResultType(NodeWriter& writer, const Expr& value, ElementType given) {
    const ElementType wanted = writer.resultType().element;
    return given == wanted ? value : py("$0.to($1)", value, dtypeOf(wanted));
}

} // namespace ty::pytorch
