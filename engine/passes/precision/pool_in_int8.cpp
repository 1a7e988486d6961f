// Before: y = Quantize(MaxPool(Dequantize(q))), with one scale      After: y = MaxPool(q)

#include "engine/passes/passes.h"
#include "engine/passes/precision/quantisers.h"

namespace ty {

void poolInInt8(Rewriter& rewriter, const Node& quantiser) {
    const Node* pool = quantiser.is("QuantizeLinear") ? rewriter.producerOf(quantiser, 0) : nullptr;
    if (!pool || rewriter.traitsOf(*pool).int8 != Int8Rule::CommutesWithQuantiser ||
        pool->outputCount() != 1 || rewriter.onlyReaderOf(*pool) != &quantiser)
        return;
    const Node* input = rewriter.producerOf(*pool, 0, "DequantizeLinear");
    const std::optional<QuantisationParameters> parameters = parametersOf(rewriter, input);
    if (!parameters || parameters != parametersOf(rewriter, &quantiser))
        return;
    rewriter.replace(quantiser,
                     rewriter.builderFor(*pool).add("bytes", pool->op, {input->source(0)}, pool->attributes));
    rewriter.removeIfUnread(*pool);
    rewriter.removeIfUnread(*input);
}

} // namespace ty
