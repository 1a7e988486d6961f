#include "engine/onednn/backend.h"

#include "engine/core/text.h"
#include "engine/onednn/lowerings.h"
#include "engine/onednn/weight_cache.h"
#include "engine/runtime/segment_builder.h"

#include <algorithm>
#include <oneapi/dnnl/dnnl_debug.h>

namespace ty::onednn {
namespace {

dnnl::primitive_attr plainAttributes() {
    dnnl::primitive_attr attributes;
    attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    attributes.set_fpmath_mode(
        dnnl::fpmath_mode::strict); // Or an environment variable could lower the precision.
    return attributes;
}

/// oneDNN computes only f32 exactly as ONNX does, and leaves empty tensors' results unwritten.
bool suitsOneDnn(const NodeContext& context) {
    for (int port = 0; port < context.node().inputCount(); ++port) {
        const bool isRead =
            context.has(port) && context.definition().inputPort(port)->kind != PortKind::Setting;
        if (isRead &&
            (context.element(port) != ElementType::F32 || context.type(port).rank() > DNNL_MAX_NDIMS ||
             elementCount(context.extents(port)) == 0))
            return false;
    }
    return context.node().outputCount() == 1;
}

Desc argumentDesc(const dnnl::primitive_desc_base& descriptor, int argument) {
    return descriptor.query_md(dnnl::query::exec_arg_md, argument);
}

/// A primitive with its arguments in place. The C API takes them as an array; the C++ one builds a map each
/// call.
class BoundPrimitive {
public:
    BoundPrimitive(const dnnl::primitive_desc_base& descriptor, dnnl::stream stream)
        : primitive_(descriptor.get()), stream_(std::move(stream)) {}

    void bind(int argument, const Desc& desc, const std::byte* data) {
        memories_.emplace_back(desc, cpuEngine(),
                               const_cast<std::byte*>(data)); // oneDNN has no const memory.
        arguments_.push_back({argument, memories_.back().get()});
    }

    void operator()() const {
        const dnnl_status_t status = dnnl_primitive_execute(
            primitive_.get(), stream_.get(), static_cast<int>(arguments_.size()), arguments_.data());
        if (status != dnnl_success)
            fail("oneDNN could not run a primitive: {}", dnnl_status2str(status));
    }

private:
    dnnl::primitive primitive_;
    dnnl::stream stream_;
    std::vector<dnnl::memory> memories_;
    std::vector<dnnl_exec_arg_t> arguments_;
};

class OneDnnBackend final : public Backend {
public:
    bool lower(std::span<const NodeContext> chain, SegmentBuilder& builder) override {
        const Node& head = chain.front().node();
        const Lowering lowering = findLowering(head);
        if (!lowering || !std::ranges::all_of(chain, suitsOneDnn))
            return false;
        LoweringRequest request{chain.front(), {}, plainAttributes()};
        for (int port = 0; port < head.inputCount(); ++port)
            request.inputs.push_back(head.hasInput(port) ? descOf(builder.input(head, port)) : Desc());

        std::optional<Primitive> primitive = describe(lowering, request);
        Arguments residuals;
        if (primitive && chain.size() > 1) {
            // A residual must be in the result's layout, which only the primitive without post-ops can tell.
            request.attributes.set_post_ops(
                postOps(chain, primitive->descriptor.dst_desc(0), builder, residuals));
            primitive = describe(lowering, request);
        }
        if (!primitive)
            return false;

        Arguments reads;
        for (const Operand& operand : primitive->operands)
            reads.emplace_back(operand.argument,
                               viewed(builder.input(head, operand.port), operand.view, builder));
        reads.insert(reads.end(), residuals.begin(), residuals.end());
        for (auto& [argument, slot] : reads)
            slot = arranged(slot, argumentDesc(primitive->descriptor, argument), builder);

        const Slot result = builder.allocate(ElementType::F32, chain.back().outputExtents(),
                                             layoutOf(primitive->descriptor.dst_desc(0)));
        builder.define({chain.back().node().id, 0}, result);
        addPrimitive(primitive->kind, primitive->descriptor, reads, result, builder);
        return true;
    }

    void addReorder(const Slot& from, const Slot& to, SegmentBuilder& builder) override {
        const dnnl::reorder::primitive_desc descriptor(cpuEngine(), descOf(from), cpuEngine(), descOf(to),
                                                       plainAttributes());
        addPrimitive("reorder", descriptor, {{DNNL_ARG_SRC, from}}, to, builder);
    }

private:
    using Arguments = std::vector<std::pair<int, Slot>>;

    /// A reference kernel is declined: it is no faster than the portable one, and a shorter chain may avoid
    /// it.
    static std::optional<Primitive> describe(Lowering lowering, const LoweringRequest& request) {
        try {
            std::optional<Primitive> primitive = lowering(request);
            if (primitive && !std::string_view(primitive->descriptor.impl_info_str()).starts_with("ref"))
                return primitive;
        } catch (const dnnl::error& error) {
            if (error.status == dnnl_out_of_memory)
                throw std::bad_alloc();
        }
        return std::nullopt;
    }

    static dnnl::post_ops postOps(std::span<const NodeContext> chain, const Desc& result,
                                  SegmentBuilder& builder, Arguments& residuals) {
        dnnl::post_ops operations;
        for (std::size_t at = 1; at < chain.size(); ++at) {
            const Node& node = chain[at].node();
            if (node.is("Relu")) {
                operations.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
                continue;
            }
            const int otherPort = node.inputs[0] == Source(Value{chain[at - 1].node().id, 0}) ? 1 : 0;
            residuals.emplace_back(DNNL_ARG_ATTR_MULTIPLE_POST_OP(operations.len()) | DNNL_ARG_SRC_1,
                                   builder.input(node, otherPort));
            operations.append_binary(dnnl::algorithm::binary_add, result);
        }
        return operations;
    }

    static Slot viewed(const Slot& slot, const std::optional<Desc>& view, SegmentBuilder& builder) {
        return view ? Slot{slot.element, view->get_dims(), layoutOf(*view),
                           builder.convert(slot, nullptr).buffer}
                    : slot;
    }

    /// Constants are rearranged now, and everything else by a step.
    Slot arranged(const Slot& slot, const Desc& wanted, SegmentBuilder& builder) {
        const LayoutPtr layout = layoutOf(wanted);
        const Tensor* constant = builder.constantIn(slot);
        if (!constant || slot.hasLayout(layout))
            return builder.convert(slot, layout);
        return {slot.element, slot.extents, layout,
                builder.addConstant(weights_.packed(*constant, descOf(slot), wanted))};
    }

    void addPrimitive(const std::string& kind, const dnnl::primitive_desc_base& descriptor,
                      const Arguments& reads, const Slot& result, SegmentBuilder& builder) {
        StepDraft step{.kind = kind,
                       .impl = descriptor.impl_info_str(),
                       .writes = {result},
                       .scratchpadBytes = descriptor.scratchpad_desc().get_size()};
        for (const auto& [argument, slot] : reads)
            step.reads.emplace_back(slot);
        step.bind = [descriptor, reads, stream = stream_](const KernelBuffers& buffers,
                                                          std::byte* scratchpad) {
            BoundPrimitive primitive(descriptor, stream);
            for (std::size_t at = 0; at < reads.size(); ++at)
                primitive.bind(reads[at].first, argumentDesc(descriptor, reads[at].first),
                               buffers.inputs[at]);
            primitive.bind(DNNL_ARG_DST, descriptor.dst_desc(0), buffers.outputs[0]);
            if (descriptor.scratchpad_desc().get_size() > 0)
                primitive.bind(DNNL_ARG_SCRATCHPAD, descriptor.scratchpad_desc(), scratchpad);
            return primitive;
        };
        builder.addStep(std::move(step));
    }

    dnnl::stream stream_{cpuEngine()};
    WeightCache weights_;
};

} // namespace

std::shared_ptr<Backend> makeBackend() { return std::make_shared<OneDnnBackend>(); }

std::string version() {
    const dnnl_version_t* version = dnnl_version();
    return std::format("{}.{}.{}", version->major, version->minor, version->patch);
}

std::string instructionSet() {
    constexpr std::string_view prefix = "cpu_isa_";
    const std::string_view name = dnnl_cpu_isa2str(dnnl_get_effective_cpu_isa());
    return lowerCase(name.substr(name.starts_with(prefix) ? prefix.size() : 0));
}

} // namespace ty::onednn
