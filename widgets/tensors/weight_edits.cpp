#include "widgets/tensors/weight_edits.h"

#include "engine/core/literal.h"
#include "engine/core/text.h"
#include "engine/ir/weights.h"
#include "widgets/common/plain_text.h"
#include "widgets/edits/setting_edits.h"
#include "widgets/tensors/tensor_index.h"

#include <cmath>

namespace ty::ui {
namespace {

Tensor parseElement(ElementType element, std::string_view text) {
    if (element == ElementType::String) {
        Tensor typed = parseLiteral(text, element);
        if (typed.element() != element || !typed.extents().empty())
            fail("a cell holds one string");
        return typed;
    }
    Tensor typed(element, {}, [&](std::byte* data) {
        if (!parseNumberInto(element, data, 0, text))
            fail("'{}' is not a number of type {}", text, nameOf(element));
    });
    // Small float types would silently convert a NaN, an infinity or an overflowing value into something
    // else.
    const std::optional<double> meant = parseNumber<double>(text.substr(text.starts_with('+') ? 1 : 0));
    if (meant &&
        (std::isnan(*meant) != std::isnan(typed.at(0)) || std::isinf(*meant) != std::isinf(typed.at(0))))
        fail("{} cannot hold {}", nameOf(element), text);
    return typed;
}

} // namespace

void typeWeightElement(Document& document, const std::string& name, std::int64_t offset,
                       std::string_view text) {
    const Weight old = document.graph().weights().at(name);
    const Tensor typed = parseElement(old.tensor.element(), trimmed(text));
    const Tensor changed(old.tensor.type(), [&](std::byte* data) {
        std::ranges::copy(old.tensor.bytes(), data);
        std::ranges::copy(typed.bytes(), data + offset * typed.bytes().size());
    });
    document.edit("set " + toQt(name).replace('&', "&&") + formatIndex(changed.extents(), offset),
                  [&](Model& model) { setWeightValues(model.graph, name, changed); });
}

} // namespace ty::ui
