#include "engine/backends/cpu/onednn/layout.h"
#include "engine/backends/cpu/onednn/team_stream.h"

#include <algorithm>
#include <numeric>

namespace ty::cpu::onednn {
namespace {

using DataType = dnnl::memory::data_type;

constexpr std::array<std::pair<ElementType, DataType>, 5> dataTypes{{{ElementType::F32, DataType::f32},
                                                                     {ElementType::BF16, DataType::bf16},
                                                                     {ElementType::I32, DataType::s32},
                                                                     {ElementType::I8, DataType::s8},
                                                                     {ElementType::U8, DataType::u8}}};

/// Other element types map to f32. That is harmless, because no primitive ever reads such a slot.
DataType dataTypeOf(ElementType element) {
    const auto* const found =
        std::ranges::find(dataTypes, element, [](const auto& row) { return row.first; });
    return found == dataTypes.end() ? DataType::f32 : found->second;
}

class DescLayout final : public Layout {
public:
    explicit DescLayout(Desc desc) : desc_(std::move(desc)), bytes_(desc_.get_size()) {
        if (desc_.get_format_kind() == dnnl::memory::format_kind::blocked && desc_.get_inner_nblks() == 0)
            plainStrides_ = desc_.get_strides();
    }

    const Desc& desc() const { return desc_; }
    const std::optional<Extents>& plainStrides() const { return plainStrides_; }
    std::size_t bytes() const override { return bytes_; }
    bool equals(const Layout& other) const override {
        return this == &other || desc_ == dynamic_cast<const DescLayout&>(other).desc_;
    }

    void copyToRowMajor(const std::byte* source, std::byte* target) const override {
        dnnl::memory from(desc_, cpuEngine(), const_cast<std::byte*>(source)); // oneDNN has no const memory.
        dnnl::memory to(rowMajor(desc_.get_dims(), elementOf(desc_)), cpuEngine(), target);
        dnnl::reorder(from, to).execute(teamStream(), from, to);
    }

    /// In oneDNN's notation: axes from the outermost in, blocked ones in capitals, and then their blocks.
    std::string name() const override {
        const Extents strides = desc_.get_strides();
        const Extents blocks = desc_.get_inner_blks();
        const Extents blockedAxes = desc_.get_inner_idxs();
        const std::string letters = axisLetters(strides.size());
        Extents order(strides.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, std::greater(), [&](std::int64_t axis) { return strides[axis]; });

        std::string text;
        for (const std::int64_t axis : order)
            text += std::ranges::count(blockedAxes, axis) > 0 ? static_cast<char>(letters[axis] - 'a' + 'A')
                                                              : letters[axis];
        for (std::size_t at = 0; at < blocks.size(); ++at)
            text += std::format("{}{}", blocks[at], letters[blockedAxes[at]]);
        return text;
    }

private:
    Desc desc_;
    std::size_t bytes_;
    std::optional<Extents> plainStrides_; ///< Empty for a blocked layout.
};

} // namespace

const dnnl::engine& cpuEngine() {
    static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
    return engine;
}

Desc rowMajor(const Extents& extents, ElementType element) {
    const Extents dims = extents.empty() ? Extents{1} : extents;
    return {dims, dataTypeOf(element), rowMajorStrides(dims)};
}

Desc channelsLast(const Extents& extents, ElementType element) {
    return {extents, dataTypeOf(element), channelsLastStrides(extents)};
}

Desc anyLayout(const Extents& extents, ElementType element) {
    return {extents.empty() ? Extents{1} : extents, dataTypeOf(element), dnnl::memory::format_tag::any};
}

Desc retyped(const Desc& desc, ElementType element) {
    return {desc.get_dims(), dataTypeOf(element), desc.get_strides()};
}

ElementType elementOf(const Desc& desc) {
    const auto* const found =
        std::ranges::find(dataTypes, desc.get_data_type(), [](const auto& row) { return row.second; });
    return found == dataTypes.end() ? ElementType::F32 : found->first;
}

Desc descOf(const Slot& slot) {
    return slot.layout ? dynamic_cast<const DescLayout&>(*slot.layout).desc()
                       : rowMajor(slot.extents, slot.element);
}

LayoutPtr layoutOf(const Desc& desc) {
    return desc == rowMajor(desc.get_dims(), elementOf(desc)) ? nullptr
                                                              : std::make_shared<const DescLayout>(desc);
}

} // namespace ty::cpu::onednn

namespace ty::cpu {

static_assert(maxLayoutRank == DNNL_MAX_NDIMS);

std::optional<LayoutPtr> stridedLayout(const Extents& extents, const Extents& strides, ElementType element) {
    // Descriptors are slow to make, and a network's repeated layers ask for the same few.
    struct Made {
        Extents extents;
        Extents strides;
        ElementType element = ElementType::None;
        std::optional<LayoutPtr> layout;
    };
    thread_local std::array<Made, 16> latest;
    thread_local std::size_t next = 0;
    for (const Made& made : latest) {
        if (made.element == element && made.extents == extents && made.strides == strides)
            return made.layout;
    }
    constexpr bool mayBeEmpty = true;
    const onednn::Desc desc(extents, onednn::dataTypeOf(element), strides, mayBeEmpty);
    const bool isValid = desc.get(mayBeEmpty) && !desc.is_zero();
    Made& made = latest[next++ % latest.size()];
    made = {extents, strides, element, isValid ? std::optional(onednn::layoutOf(desc)) : std::nullopt};
    return made.layout;
}

Extents channelsLastStrides(const Extents& extents) {
    Extents stored = extents;
    std::rotate(stored.begin() + 1, stored.begin() + 2, stored.end());
    Extents strides = rowMajorStrides(stored);
    std::rotate(strides.begin() + 1, strides.end() - 1, strides.end());
    return strides;
}

LayoutPtr channelsLastLayout(const Extents& extents) {
    const std::optional<LayoutPtr> layout = stridedLayout(extents, channelsLastStrides(extents));
    if (!layout)
        throw std::logic_error("dense strides have no layout");
    return *layout;
}

std::optional<Extents> stridesOf(const Slot& slot) {
    if (!slot.layout)
        return rowMajorStrides(slot.extents);
    return dynamic_cast<const onednn::DescLayout&>(*slot.layout).plainStrides();
}

} // namespace ty::cpu
