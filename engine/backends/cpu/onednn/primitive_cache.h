#pragma once

#include "engine/backends/cpu/onednn/layout.h"
#include "engine/backends/cpu/weak_cache.h"

namespace ty::cpu::onednn {

using PrimitivePtr = std::shared_ptr<const dnnl::primitive>;

/// Caches primitives and packed weights by content, so that a new plan creates only what the old one lacks.
class PrimitiveCache {
public:
    /// `cacheKey` must differ for any two descriptors that have these layouts and compute different things.
    PrimitivePtr primitive(const dnnl::primitive_desc_base& descriptor, const std::string& cacheKey,
                           const std::vector<Desc>& layouts);

    /// The bytes of `tensor`, read as `from` and rearranged as `to`.
    std::shared_ptr<const Tensor> packed(const Tensor& tensor, const Desc& from, const Desc& to);

    /// What `make` derives from weights. `recipe` must cover all that it depends on.
    std::shared_ptr<const std::optional<Tensor>> derived(const std::string& recipe,
                                                         const std::function<std::optional<Tensor>()>& make) {
        return derived_.get(recipe, {},
                            [&] { return std::make_shared<const std::optional<Tensor>>(make()); });
    }

    std::int64_t primitivesCreated() const { return primitives_.madeCount(); }

private:
    WeakCache<dnnl::primitive, std::vector<Desc>> primitives_;
    WeakCache<Tensor, std::vector<Desc>> weights_;
    WeakCache<std::optional<Tensor>> derived_;
};

} // namespace ty::cpu::onednn
