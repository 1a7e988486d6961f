#pragma once

#include "engine/onednn/layout.h"

namespace ty::onednn {

/// Costly things, found by a name and the layouts involved. An entry lasts while a plan uses it.
template <class T>
class WeakCache {
public:
    template <class Make>
    std::shared_ptr<const T> get(const std::string& name, const std::vector<Desc>& layouts,
                                 const Make& make) {
        for (auto [entry, end] = entries_.equal_range(name); entry != end; ++entry) {
            if (auto alive = entry->second.thing.lock(); alive && entry->second.layouts == layouts)
                return alive;
        }
        std::shared_ptr<const T> made = make();
        entries_.emplace(name, Entry{layouts, made});
        ++madeCount_;
        // Waiting until the table has doubled keeps the cost of each insertion constant.
        if (entries_.size() > 2 * sizeAfterSweep_) {
            std::erase_if(entries_, [](const auto& entry) { return entry.second.thing.expired(); });
            sizeAfterSweep_ = entries_.size();
        }
        return made;
    }

    std::int64_t madeCount() const { return madeCount_; }

private:
    struct Entry {
        std::vector<Desc> layouts;
        std::weak_ptr<const T> thing;
    };

    std::multimap<std::string, Entry> entries_;
    std::size_t sizeAfterSweep_ = 0;
    std::int64_t madeCount_ = 0;
};

using PrimitivePtr = std::shared_ptr<const dnnl::primitive>;

/// Primitives and packed weights by content, so that a new plan makes only what the old one lacks.
class PrimitiveCache {
public:
    /// `meaning` must differ for any two descriptors that have these layouts and compute different things.
    PrimitivePtr primitive(const dnnl::primitive_desc_base& descriptor, const std::string& meaning,
                           const std::vector<Desc>& layouts);

    /// The bytes of `tensor`, read as `from` and rearranged as `to`.
    std::shared_ptr<const Tensor> packed(const Tensor& tensor, const Desc& from, const Desc& to);

    /// What `make` gives, which must follow from the tensor and the recipe alone.
    std::shared_ptr<const Tensor> derived(const Tensor& tensor, const std::string& recipe,
                                          const std::function<Tensor()>& make) {
        return weights_.get(tensor.contentHash() + recipe, {},
                            [&] { return std::make_shared<const Tensor>(make()); });
    }

    std::int64_t primitivesCreated() const { return primitives_.madeCount(); }

private:
    WeakCache<dnnl::primitive> primitives_;
    WeakCache<Tensor> weights_;
};

} // namespace ty::onednn
