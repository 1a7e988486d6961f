#include "engine/onednn/layout.h"

#include <algorithm>
#include <numeric>

namespace ty::onednn {
namespace {

constexpr auto f32 = dnnl::memory::data_type::f32;

class DescLayout final : public Layout {
public:
    explicit DescLayout(Desc desc) : desc_(std::move(desc)) {}

    const Desc& desc() const { return desc_; }
    std::size_t bytes() const override { return desc_.get_size(); }
    bool equals(const Layout& other) const override {
        return desc_ == dynamic_cast<const DescLayout&>(other).desc_;
    }

    void copyToRowMajor(const std::byte* source, std::byte* target) const override {
        dnnl::memory from(desc_, cpuEngine(), const_cast<std::byte*>(source)); // oneDNN has no const memory.
        dnnl::memory to(rowMajor(desc_.get_dims()), cpuEngine(), target);
        dnnl::stream stream(cpuEngine());
        dnnl::reorder(from, to).execute(stream, from, to);
        stream.wait();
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
};

} // namespace

const dnnl::engine& cpuEngine() {
    static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
    return engine;
}

Desc rowMajor(const Extents& extents) {
    const Extents dims = extents.empty() ? Extents{1} : extents;
    return {dims, f32, rowMajorStrides(dims)};
}

Desc channelsLast(const Extents& extents) {
    Extents stored = extents;
    std::rotate(stored.begin() + 1, stored.begin() + 2, stored.end());
    Extents strides = rowMajorStrides(stored);
    std::rotate(strides.begin() + 1, strides.end() - 1, strides.end());
    return {extents, f32, strides};
}

Desc anyLayout(const Extents& extents) {
    return {extents.empty() ? Extents{1} : extents, f32, dnnl::memory::format_tag::any};
}

Desc descOf(const Slot& slot) {
    return slot.layout ? dynamic_cast<const DescLayout&>(*slot.layout).desc() : rowMajor(slot.extents);
}

LayoutPtr layoutOf(const Desc& desc) {
    return desc == rowMajor(desc.get_dims()) ? nullptr : std::make_shared<const DescLayout>(desc);
}

} // namespace ty::onednn
