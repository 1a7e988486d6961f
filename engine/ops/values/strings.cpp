#include "engine/ops/elementwise.h"
#include "engine/ops/families.h"

namespace ty::ops {
namespace {

void requireStrings(const NodeContext& context) {
    if (context.element() != ElementType::String)
        failAt(0, "{} runs on strings, not {}; a Cast prints numbers as strings", context.definition().title,
               nameOf(context.element()));
}

Types inferSubstring(const NodeContext& context) {
    requireStrings(context);
    Shape shape = context.shape(0);
    for (const int port : {1, 2}) {
        requireIndices(context, port);
        shape = broadcast(shape, context.shape(port));
    }
    return {{ElementType::String, shape}};
}

/// The results point into the input's strings, which last as long as the run's results do.
Kernel substringKernel(const NodeContext& context) {
    const Extents extents = context.outputExtents();
    const auto stridesAt = [&](int port) { return broadcastStrides(context.extents(port), extents.size()); };
    return [walk = StridedWalk<3>(extents, {stridesAt(0), stridesAt(1), stridesAt(2)}),
            startType = context.element(1), lengthType = context.element(2)](const KernelBuffers& buffers) {
        auto* result = buffers.out<std::string_view>();
        walk.run([&](const auto& at) {
            const std::string_view text = buffers.in<std::string_view>(0)[at[0]];
            const std::int64_t start = loadIndex(startType, buffers.inputs[1], at[1]);
            const std::int64_t length = loadIndex(lengthType, buffers.inputs[2], at[2]);
            if (start < 0 || length < 0 || length > std::ssize(text) - start)
                fail("a length of {} from position {} does not fit a string of length {}", length, start,
                     text.size());
            *result++ = text.substr(start, length);
        });
    };
}

} // namespace

Kernel concatenationKernel(const NodeContext& context) {
    // The kernel keeps its results, and reuses their memory in the next run.
    const auto texts = std::make_shared<Texts>(elementCount(context.outputExtents()));
    return [texts, walk = broadcastWalk(context)](const KernelBuffers& buffers) {
        auto text = texts->begin();
        auto* result = buffers.out<std::string_view>();
        walk.run([&](const auto& at) {
            *result++ = (text++)
                            ->assign(buffers.in<std::string_view>(0)[at[0]])
                            .append(buffers.in<std::string_view>(1)[at[1]]);
        });
    };
}

void addStrings(Registry& registry) {
    registry.add({
        .type = "StringConcat",
        .title = "Join strings",
        .namePrefix = "join",
        .category = Category::Strings,
        .aliases = {"concatenate", "append", "text"},
        .help = "Each string of A followed by B's, broadcasting as NumPy does. Add does the same on strings.",
        .inputs = {{.name = "A", .kind = PortKind::Operand, .literalType = ElementType::String},
                   {.name = "B", .kind = PortKind::Operand, .literalType = ElementType::String}},
        .takes = {.strings = true},
        .infer =
            [](const NodeContext& context) {
                requireStrings(context);
                requireOneElementType(context);
                return Types{{ElementType::String, broadcast(context.shape(0), context.shape(1))}};
            },
        .kernel = concatenationKernel,
        .summary =
            [](const NodeContext& context) {
                const auto operand = [&](int port) {
                    return context.node().boundWeight(port) ? formatAttribute(*context.constant(port))
                                                            : context.definition().inputName(port);
                };
                return std::format("{} + {}", operand(0), operand(1));
            },
        .stepKind = "string",
    });
    registry.add({
        .type = "Substr",
        .domain = std::string(ownDomain),
        .title = "Substring",
        .namePrefix = "substring",
        .category = Category::Strings,
        .aliases = {"slice", "text"},
        .help =
            "The bytes of each string from a position, counted from 0. To reach past its end is an error.",
        .inputs = {{"X"}, indexPort("position", 0), indexPort("length", 1)},
        .takes = {.strings = true},
        .infer = inferSubstring,
        .kernel = substringKernel,
        .summary =
            [](const NodeContext& context) {
                const auto operand = [&](int port) {
                    return context.constant(port) ? formatLiteral(*context.constant(port), ElementType::I64)
                                                  : "?";
                };
                return std::format("{} from {}", operand(2), operand(1));
            },
        .stepKind = "string",
    });
}

} // namespace ty::ops
