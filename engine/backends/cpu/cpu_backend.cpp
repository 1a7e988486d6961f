#include "engine/backends/cpu/device.h"
#include "engine/backends/cpu/in_input_layout.h"
#include "engine/backends/cpu/native/native_backend.h"
#include "engine/backends/cpu/onednn/onednn_backend.h"
#include "engine/backends/cpu/sgemm_products.h"
#include "engine/backends/cpu/sharded_norm.h"
#include "engine/backends/cpu/views.h"

namespace ty::cpu {
namespace {

/// Tries the ways to run a chain of fused nodes, cheapest first: a view that needs no step, a portable kernel
/// in the input's layout, the native kernels, oneDNN, and then the native kernels for the cases that they had
/// left to it.
class CpuBackend final : public Backend {
public:
    explicit CpuBackend(const kernels::KernelTable* table)
        : native_(table), oneDnn_(onednn::makeBackend(table != nullptr)) {}

    bool lower(std::span<const NodeContext> chain, PlanBuilder& builder) override {
        if (chain.size() == 1) {
            const bool usesViews = builder.optimisations().has(Optimisation::Views);
            if ((usesViews && lowerAsView(chain.front(), builder)) ||
                lowerInInputLayout(chain.front(), builder) || lowerShardedNorm(chain.front(), builder))
                return true;
        }
        return native_.lower(chain, builder) || oneDnn_->lower(chain, builder) ||
               (chain.size() == 1 &&
                (native_.lowerAsLastResort(chain, builder) || lowerOnSgemm(chain.front(), builder)));
    }

    bool addReorder(const Slot& from, const Slot& to, PlanBuilder& builder) override {
        return native_.addReorder(from, to, builder) || oneDnn_->addReorder(from, to, builder);
    }

    std::int64_t primitivesCreated() const override { return oneDnn_->primitivesCreated(); }

private:
    native::NativeBackend native_;
    std::unique_ptr<Backend> oneDnn_;
};

} // namespace

std::shared_ptr<Backend> makeBackend() {
    // The native kernels follow oneDNN's instruction set, so that one cap applies to both.
    return std::make_shared<CpuBackend>(kernels::kernelTable(vectorLanes()));
}

} // namespace ty::cpu
