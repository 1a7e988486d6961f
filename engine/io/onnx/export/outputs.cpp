#include "engine/io/onnx/export/outputs.h"

#include "engine/io/onnx/types.h"

#include <algorithm>

namespace ty {
namespace {

bool hasSymbol(const std::optional<Shape>& shape, const Dim& symbol) {
    return shape && std::ranges::count(*shape, symbol) > 0;
}

/// Whether an input had the symbol on import, and none has it now.
bool isOutdatedSymbol(const Graph& graph, const Metadata& metadata, const Dim& symbol) {
    bool wasOfInput = false;
    for (const Node* input : graph.nodesOf(own::input)) {
        if (hasSymbol(declaredTypeOfInput(graph, *input).shape, symbol))
            return false;
        const auto old = metadata.types.find(interfaceName(*input));
        wasOfInput = wasOfInput || (old != metadata.types.end() && hasSymbol(old->second.shape, symbol));
    }
    return wasOfInput;
}

/// Combines our size with libonnx's. If they conflict, the size is unknown.
Dim joinedDim(const Dim& ours, const Dim& theirs) {
    if (ours.conflictsWith(theirs))
        return {};
    return theirs.isKnown() || ours == Dim() ? theirs : ours;
}

} // namespace

DeclaredType typeToDeclare(ExportDraft& draft, const Node& output, const DeclaredType& inferred,
                           const Metadata& metadata) {
    const auto old = metadata.types.find(interfaceName(output));
    const DeclaredType declared = old == metadata.types.end() ? DeclaredType() : old->second;
    const std::optional<TensorType> outlined = draft.typeAt(output, 0);
    DeclaredType ours = outlined ? declaredTypeOf(*outlined) : DeclaredType();
    if (integerOr(output, "optional", 0) != 0)
        ours.containers.insert(ours.containers.begin(), "optional");

    DeclaredType type = inferred.element != 0 ? inferred : ours.element != 0 ? ours : declared;
    const auto shapeIn = [&](const DeclaredType& other) {
        return other.element == type.element && other.containers == type.containers ? other.shape
                                                                                    : std::nullopt;
    };
    const std::optional<Shape> stated = shapeIn(declared);
    const bool ranksVary = outlined && !draft.rankAt(output, 0) && !shapeIn(inferred);
    type.shape = shapeIn(inferred)                         ? shapeIn(inferred)
                 : shapeIn(ours) && !(ranksVary && stated) ? shapeIn(ours)
                                                           : stated;
    if (type.element == 0 || (!type.shape && type.containers.empty())) {
        draft.warn(output, std::format("its {} is not known before a run, and ONNX's checker will complain",
                                       type.element == 0 ? "type" : "rank"));
    } else if (ranksVary && type.containers.empty()) {
        draft.warn(output, "its rank depends on the branch, but ONNX must state one");
    }

    for (std::size_t axis = 0; type.shape && axis < type.shape->size(); ++axis) {
        Dim& dim = (*type.shape)[axis];
        const auto dimIn = [&](const std::optional<Shape>& shape) {
            return shape && shape->size() == type.shape->size() ? (*shape)[axis] : Dim();
        };
        const bool isDisputed = dimIn(shapeIn(ours)).conflictsWith(dimIn(shapeIn(inferred)));
        dim = joinedDim(dimIn(shapeIn(ours)), dimIn(shapeIn(inferred)));
        const Dim was = dimIn(stated);
        const bool isRefuted =
            was.isKnown() &&
            (dim != Dim() || isDisputed ||
             (output.wire(0) && draft.outline->refutes(*output.wire(0), static_cast<int>(axis), was.size())));
        if (was.isSymbol() ? !isOutdatedSymbol(draft.graph, metadata, was) : was.isKnown() && !isRefuted)
            dim = was;
    }
    return type;
}

} // namespace ty
