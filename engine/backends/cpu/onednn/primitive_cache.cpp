#include "engine/backends/cpu/onednn/primitive_cache.h"
#include "engine/backends/cpu/onednn/team_stream.h"
#include "engine/core/os/thread_team.h"

namespace ty::cpu::onednn {

PrimitivePtr PrimitiveCache::primitive(const dnnl::primitive_desc_base& descriptor,
                                       const std::string& cacheKey, const std::vector<Desc>& layouts) {
    // Layouts are compared one by one among entries of the same name, so the sizes go into the name to keep
    // those entries few.
    std::string name = std::format("{} {} {}", teamSize(), descriptor.impl_info_str(), cacheKey);
    for (const Desc& layout : layouts)
        name += std::format(" {}", layout.get_size());
    return primitives_.get(name, layouts,
                           [&] { return std::make_shared<const dnnl::primitive>(descriptor.get()); });
}

std::shared_ptr<const Tensor> PrimitiveCache::packed(const Tensor& tensor, const Desc& from, const Desc& to) {
    return weights_.get(tensor.contentHash(), {from, to}, [&] {
        const PrimitivePtr reorder =
            primitive(dnnl::reorder::primitive_desc(cpuEngine(), from, cpuEngine(), to), "pack", {from, to});
        const auto pack = [&](std::byte* data) {
            auto* source = const_cast<std::byte*>(tensor.bytes().data()); // oneDNN has no const memory.
            reorder->execute(teamStream(), {{DNNL_ARG_SRC, {from, cpuEngine(), source}},
                                            {DNNL_ARG_DST, {to, cpuEngine(), data}}});
        };
        // The packed tensor keeps its reorder primitive alive, so packing new values of the same weight
        // reuses that primitive.
        const auto both = std::make_shared<std::pair<Tensor, PrimitivePtr>>(
            Tensor(ElementType::U8, {static_cast<std::int64_t>(to.get_size())}, pack), reorder);
        return std::shared_ptr<const Tensor>(both, &both->first);
    });
}

} // namespace ty::cpu::onednn
