#include "engine/backends/cpu/onednn/primitive_steps.h"

#include "engine/backends/cpu/onednn/lowerings.h"
#include "engine/backends/cpu/onednn/team_stream.h"
#include "engine/backends/cpu/threads.h"
#include "engine/core/text.h"

#include <oneapi/dnnl/dnnl_debug.h>

namespace ty::cpu::onednn {
namespace {

/// A rough figure for a primitive's generated code, which counts towards the limit of the plans' cache.
constexpr std::size_t generatedCodeBytes = std::size_t{128} << 10U;

/// A primitive with its arguments, which are a step's reads, its writes and then the scratchpad. The C API
/// takes them as an array; the C++ one builds a map each call.
class BoundPrimitive {
public:
    BoundPrimitive(PrimitivePtr primitive, std::vector<FixUp> fixUps)
        : primitive_(std::move(primitive)), fixUps_(std::move(fixUps)) {}

    void addArgument(int argument, const Desc& desc) {
        memories_.emplace_back(desc, cpuEngine(), nullptr);
        arguments_.push_back({argument, memories_.back().get()});
        addresses_.emplace_back();
    }

    void operator()(const KernelBuffers& buffers, std::byte* scratchpad) {
        for (std::size_t at = 0; at < arguments_.size(); ++at) {
            const std::size_t output = at - buffers.inputs.size();
            const std::byte* address = at < buffers.inputs.size()        ? buffers.inputs[at]
                                       : output < buffers.outputs.size() ? buffers.outputs[output]
                                                                         : scratchpad;
            if (std::exchange(addresses_[at], address) != address)
                memories_[at].set_data_handle(const_cast<std::byte*>(address)); // oneDNN has no const memory.
        }
        const ThreadLimit limit(threads_);
        const dnnl_status_t status = dnnl_primitive_execute(
            primitive_->get(), teamStream().get(), static_cast<int>(arguments_.size()), arguments_.data());
        if (status != dnnl_success)
            fail("oneDNN could not run a primitive: {}", dnnl_status2str(status));
        for (const FixUp& fixUp : fixUps_)
            fixUp(buffers);
    }

private:
    PrimitivePtr primitive_;
    std::vector<FixUp> fixUps_;
    int threads_ = teamSize();
    std::vector<dnnl::memory> memories_;
    std::vector<dnnl_exec_arg_t> arguments_;
    std::vector<const std::byte*> addresses_;
};

} // namespace

dnnl::primitive_attr plainAttributes() {
    dnnl::primitive_attr attributes;
    attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    attributes.set_fpmath_mode(
        dnnl::fpmath_mode::strict); // Or an environment variable could lower the precision.
    return attributes;
}

Desc argumentDesc(const dnnl::primitive_desc_base& descriptor, int argument) {
    return descriptor.query_md(dnnl::query::exec_arg_md, argument);
}

Slot constantSlot(const Tensor& tensor, PlanBuilder& builder) {
    return {tensor.element(), tensor.extents(), nullptr,
            builder.addConstant(std::make_shared<const Tensor>(tensor))};
}

Slot viewed(const Slot& slot, const std::optional<Desc>& view, PlanBuilder& builder) {
    if (!view)
        return slot;
    Slot plain = builder.convert(slot, nullptr);
    plain.extents = view->get_dims();
    plain.layout = layoutOf(*view);
    return plain;
}

std::string cacheKeyOf(std::span<const NodeContext> chain) {
    return join(chain, "; ", [](const NodeContext& context) {
        const BackwardOf* forward = context.node().backwardOf.get();
        const Node& node = forward ? forward->node : context.node();
        // A Clip's bounds are in its primitive, though they are inputs of the node.
        const Eltwise function = eltwiseOf(forward ? context.forward() : context).value_or(Eltwise());
        return std::format("{} {} {} {} {} {}", node.op, node.opset, static_cast<int>(function.algorithm),
                           function.alpha, function.beta, join(node.attributes, " ", [](const auto& entry) {
                               return entry.first + "=" + formatAttribute(entry.second);
                           }));
    });
}

/// A backward primitive must agree with its forward one, so both keep all the threads.
int threadsOf(const NodeContext& context, const Optimisations& optimisations) {
    if (context.node().backwardOf || context.node().feedsBackward)
        return teamSize();
    std::int64_t floats = elementCount(context.outputExtents());
    for (int port = 0; port < context.node().inputCount(); ++port)
        floats += context.has(port) ? elementCount(context.extents(port)) : 0;
    const auto& flops = context.definition().flops;
    return threadsFor(flops ? flops(context) : 0, floats, optimisations);
}

Slot PrimitiveSteps::arranged(const Slot& slot, const Desc& wanted, PlanBuilder& builder) {
    const LayoutPtr layout = layoutOf(wanted);
    const Tensor* constant = builder.constantIn(slot);
    if (!constant || slot.hasLayout(layout))
        return builder.convert(slot, layout);
    return {slot.element, slot.extents, layout,
            builder.addPacked(cache_.packed(*constant, descOf(slot), wanted))};
}

void PrimitiveSteps::add(const std::string& kind, const dnnl::primitive_desc_base& descriptor,
                         std::string cacheKey, const Arguments& reads, const Arguments& writes,
                         PlanBuilder& builder, const std::vector<FixUp>& fixUps) {
    StepDraft step{.kind = kind,
                   .impl = descriptor.impl_info_str(),
                   .scratchpadBytes = descriptor.scratchpad_desc().get_size()};
    std::vector<int> arguments;
    for (const auto& [argument, slot] : reads) {
        step.reads.emplace_back(slot);
        arguments.push_back(argument);
    }
    for (const auto& [argument, slot] : writes) {
        step.writes.push_back(slot);
        arguments.push_back(argument);
    }
    if (step.scratchpadBytes > 0)
        arguments.push_back(DNNL_ARG_SCRATCHPAD);
    std::vector<Desc> layouts;
    for (const int argument : arguments) {
        // A descriptor does not describe scales and zero points.
        const Desc desc = argumentDesc(descriptor, argument);
        const Slot* slot =
            desc.is_zero() && layouts.size() < reads.size() ? &reads[layouts.size()].second : nullptr;
        layouts.push_back(slot ? rowMajor({elementCount(slot->extents)}, slot->element) : desc);
        cacheKey += std::format(" {}", argument);
    }
    PrimitivePtr primitive = cache_.primitive(descriptor, cacheKey, layouts);
    // Repeated layers share a primitive, so only the first step to hold it is charged for its code.
    step.heldBytes = primitive.use_count() == 1 ? generatedCodeBytes : 0;
    BoundPrimitive bound(std::move(primitive), fixUps);
    for (std::size_t at = 0; at < arguments.size(); ++at)
        bound.addArgument(arguments[at], layouts[at]);
    step.run = std::move(bound);
    builder.addStep(std::move(step));
}

} // namespace ty::cpu::onednn
