#include "engine/onednn/weight_cache.h"

namespace ty::onednn {

std::shared_ptr<const Tensor> WeightCache::packed(const Tensor& tensor, const Desc& from, const Desc& to) {
    for (auto [entry, end] = entries_.equal_range(tensor.contentHash()); entry != end; ++entry) {
        if (auto alive = entry->second.packed.lock();
            alive && entry->second.from == from && entry->second.to == to)
            return alive;
    }
    const auto pack = [&](std::byte* data) {
        dnnl::memory source(from, cpuEngine(),
                            const_cast<std::byte*>(tensor.bytes().data())); // oneDNN has no const memory.
        dnnl::memory target(to, cpuEngine(), data);
        dnnl::stream stream(cpuEngine());
        dnnl::reorder(source, target).execute(stream, source, target);
        stream.wait();
    };
    auto result = std::make_shared<const Tensor>(ElementType::U8,
                                                 Extents{static_cast<std::int64_t>(to.get_size())}, pack);
    entries_.emplace(tensor.contentHash(), Entry{from, to, result});
    sweepNowAndThen();
    return result;
}

/// Waiting until the table has doubled keeps the cost of each insertion constant.
void WeightCache::sweepNowAndThen() {
    if (entries_.size() <= 2 * sizeAfterSweep_)
        return;
    std::erase_if(entries_, [](const auto& entry) { return entry.second.packed.expired(); });
    sizeAfterSweep_ = entries_.size();
}

} // namespace ty::onednn
