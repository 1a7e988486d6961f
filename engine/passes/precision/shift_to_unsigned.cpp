// Before: y = Dequantize(Quantize(x)) through i8      After: through u8, with both zero points 128 higher

#include "engine/passes/passes.h"
#include "engine/passes/precision/quantisers.h"

#include <algorithm>

namespace ty {

void shiftToUnsigned(Rewriter& rewriter, const Node& quantiser) {
    if (!quantiser.is("QuantizeLinear") || !quantiser.wire(0) || rewriter.constantOn(quantiser, 0))
        return;
    std::vector<const Node*> group{&quantiser};
    // A max pool between them picks the same cells after the shift.
    for (std::vector pending{&quantiser}; !pending.empty();) {
        const Node& producer = *pending.back();
        pending.pop_back();
        for (const InputRef& reader : rewriter.readersOf(producer)) {
            const Node& node = rewriter.original().node(reader.node);
            if (rewriter.traitsOf(node).int8 == Int8Rule::CommutesWithQuantiser && node.outputCount() == 1 &&
                rewriter.match(node, {}))
                pending.push_back(&node);
            else
                group.push_back(reader.port == 0 ? rewriter.match(node, "DequantizeLinear") : nullptr);
        }
    }
    const auto parameters = [&](const Node* member) {
        return parametersOf(rewriter, member).value_or(QuantisationParameters());
    };
    if (!std::ranges::all_of(
            group, [&](const Node* member) { return parameters(member).element == ElementType::I8; }))
        return;
    for (const Node* member : group) {
        const Binding zero =
            rewriter.builderFor(*member).constant("unsigned_zero", u8Scalar(parameters(member).zero + 128));
        rewriter.update(member->id, [&](Node& node) {
            node.setInput(2, zero);
            node.attributes.erase("output_dtype");
        });
    }
}

} // namespace ty
