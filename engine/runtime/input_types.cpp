#include "engine/runtime/input_types.h"

#include <algorithm>

namespace ty {
namespace {

bool fitsOpenType(const TensorType& given, const TensorType& open) {
    return given.element == open.element &&
           std::ranges::equal(given.shape, open.shape, std::not_fn(&Dim::conflictsWith)) &&
           std::ranges::equal(given.entries, open.entries, fitsOpenType);
}

} // namespace

InputTypes::InputTypes(std::vector<std::optional<TensorType>> types) : types_(std::move(types)) {
    for (std::size_t input = 0; input < types_.size(); ++input) {
        const Shape shape = types_[input].value_or(TensorType()).shape;
        for (std::size_t axis = 0; axis < shape.size(); ++axis) {
            const auto first = std::ranges::find(symbols_, shape[axis], &std::pair<Dim, Axis>::first);
            if (first != symbols_.end())
                repeats_.emplace_back(Axis{input, axis}, first->second);
            else if (shape[axis].isSymbol())
                symbols_.emplace_back(shape[axis], Axis{input, axis});
        }
    }
}

bool InputTypes::areConcrete() const {
    return std::ranges::all_of(types_, [](const auto& type) { return type && isConcrete(*type); });
}

std::optional<std::size_t> InputTypes::findMisfit(std::span<const ValueRef> inputs) const {
    for (std::size_t index = 0; index < types_.size(); ++index) {
        const std::optional<TensorType>& type = types_[index];
        if (!inputs[index] || (type && !fitsOpenType(*inputs[index].type, *type)))
            return index;
    }
    for (const auto& [later, first] : repeats_) {
        if (later.in(inputs) != first.in(inputs))
            return later.input;
    }
    return std::nullopt;
}

SymbolValues InputTypes::symbolsOf(std::span<const ValueRef> inputs) const {
    SymbolValues values;
    for (const auto& [symbol, first] : symbols_)
        values.set(symbol, first.in(inputs).size());
    return values;
}

} // namespace ty
