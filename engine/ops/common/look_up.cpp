#include "engine/ops/common/look_up.h"

#include <algorithm>
#include <cmath>

namespace ty::ops {
namespace {

std::optional<Tensor> listIn(const NodeContext& context, const std::string& name) {
    if (const auto* texts = context.find<Texts>(name))
        return Tensor::fromStrings({std::ssize(*texts)}, *texts);
    if (const auto* integers = context.find<Integers>(name))
        return Tensor::fromIntegers(*integers);
    if (const auto* reals = context.find<Reals>(name))
        return Tensor::fromBytes(ElementType::F32, {std::ssize(*reals)}, std::as_bytes(std::span(*reals)));
    const auto* tensor = context.find<Tensor>(name);
    if (tensor && (!isElement(tensor->element()) || tensor->extents().size() > 1))
        fail("the attribute '{}' must be a vector, not {}", name, toString(tensor->type()));
    return tensor ? std::optional(*tensor) : std::nullopt;
}

} // namespace

AttributeSpec learntAttribute(std::string name, AttributeKind kind, std::string help) {
    AttributeSpec spec{.name = std::move(name), .kind = kind, .help = std::move(help)};
    if (kind != AttributeKind::Values)
        spec.fallback = parseAttribute("", kind);
    return spec;
}

std::optional<Tensor> findListAmong(const NodeContext& context, const Texts& names) {
    std::optional<Tensor> found;
    for (const std::string& name : names) {
        const std::optional<Tensor> list = listIn(context, name);
        if (!list || list->size() == 0)
            continue;
        if (found)
            fail("it may have only one of the attributes {}", join(names, ", "));
        found = list;
    }
    return found;
}

Tensor listAmong(const NodeContext& context, const Texts& names) {
    const std::optional<Tensor> found = findListAmong(context, names);
    if (!found)
        fail("it needs the attribute {}", join(names, " or "));
    return *found;
}

void requireLength(std::string_view name, std::int64_t count, std::int64_t expected) {
    if (count != expected)
        fail("the attribute '{}' has {}, but needs {}", name, formatCount(count, "value"),
             formatCount(expected));
}

void copyElement(const Tensor& values, std::int64_t from, std::byte* result, std::int64_t to) {
    const std::size_t size = bytesOf(values.element());
    std::copy_n(values.bytes().data() + from * size, size, result + to * size);
}

KeyIndex::KeyIndex(Tensor keys, Repeats repeats) : keys_(std::move(keys)) {
    positions_.reserve(keys_.size());
    for (std::int64_t at = 0; at < keys_.size(); ++at) {
        std::int64_t& position = positions_.try_emplace(bytesAt(keys_.bytes().data(), at), at).first->second;
        position = repeats == Repeats::Last ? at : position;
    }
}

std::int64_t KeyIndex::find(const std::byte* data, std::int64_t at) const {
    const auto found = positions_.find(bytesAt(data, at));
    return found == positions_.end() ? -1 : found->second;
}

std::string_view KeyIndex::bytesAt(const std::byte* data, std::int64_t at) const {
    const ElementType element = keys_.element();
    if (element == ElementType::String)
        return reinterpret_cast<const std::string_view*>(data)[at];
    // Zero and NaN have several bit patterns. These stand for them, and no float is that short.
    if (const double value = isFloat(element) ? loadElement(element, data, at) : 1;
        value == 0 || std::isnan(value))
        return value == 0 ? "0" : "?";
    return asText({data + at * bytesOf(element), bytesOf(element)});
}

} // namespace ty::ops
