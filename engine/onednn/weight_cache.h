#pragma once

#include "engine/onednn/layout.h"

namespace ty::onednn {

/// Constants in the layouts that primitives want, found by content. An entry lasts while a plan uses it.
class WeightCache {
public:
    /// The bytes of `tensor`, read as `from` and rearranged as `to`.
    std::shared_ptr<const Tensor> packed(const Tensor& tensor, const Desc& from, const Desc& to);

private:
    struct Entry {
        Desc from;
        Desc to;
        std::weak_ptr<const Tensor> packed;
    };

    void sweepNowAndThen();

    std::multimap<std::string, Entry> entries_;
    std::size_t sizeAfterSweep_ = 0;
};

} // namespace ty::onednn
