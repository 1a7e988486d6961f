#pragma once

#include "engine/ir/node_context.h"

namespace ty {

class PlanBuilder;

/// How a back end arranges one tensor in memory, when that is not row-major.
class Layout {
public:
    virtual ~Layout() = default;
    virtual std::string name() const = 0;
    virtual std::size_t bytes() const = 0;
    virtual bool equals(const Layout& other) const = 0;
    virtual void copyToRowMajor(const std::byte* source, std::byte* target) const = 0;
};

/// Null means row-major.
using LayoutPtr = std::shared_ptr<const Layout>;

/// Where a value is while a plan runs. Several slots may share one buffer.
struct Slot {
    ElementType element = ElementType::F32;
    Extents extents;
    LayoutPtr layout;
    std::size_t buffer = 0;
    std::vector<TensorType> entries; ///< The types of a table's entries.
    std::size_t offset = 0;          ///< In bytes, within the buffer.
    /// Set for a view, which is strided or permuted. Steps that cannot read a view get a copy in this layout.
    std::optional<LayoutPtr> usualLayout;
    bool isPacked = false; ///< The slot holds weights in a layout that is private to their kernel.

    TensorType type() const { return {element, toShape(extents), entries}; }
    std::size_t bytes() const { return layout && !usualLayout ? layout->bytes() : bytesOf(type()); }
    bool hasLayout(const LayoutPtr& other) const {
        return layout && other ? layout->equals(*other) : layout == other;
    }
    std::string layoutName() const;
};

/// Supplies faster kernels than the portable ones. Whatever a back end declines runs on the portable kernels.
/// Several threads may bind plans with it at once.
class Backend {
public:
    virtual ~Backend() = default;

    /// Adds steps that compute a node and the nodes fused after it, or returns false having added none.
    virtual bool lower(std::span<const NodeContext> chain, PlanBuilder& builder) = 0;

    /// Adds the step that copies a tensor between two layouts, or returns false having added none. The back
    /// end that a plan uses must accept every layout that it has chosen.
    virtual bool addReorder(const Slot& from, const Slot& to, PlanBuilder& builder) = 0;

    /// How many primitives it has made so far, rather than found in its cache.
    virtual std::int64_t primitivesCreated() const = 0;
};

/// The customary letters for the axes of a tensor of this rank: "nchw" for 4.
std::string axisLetters(std::size_t rank);

} // namespace ty
