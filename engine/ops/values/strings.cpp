#include "engine/core/literal.h"
#include "engine/ops/common/elementwise.h"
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

/// Splits like Python's str.split. An empty delimiter splits at runs of white space.
Texts piecesOf(std::string_view text, const std::string& delimiter, std::int64_t mostCuts) {
    constexpr std::string_view space = " \t\n\r\f\v";
    for (Texts pieces;;) {
        if (delimiter.empty()) {
            text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
            if (text.empty())
                return pieces;
        }
        const std::size_t cut = std::ssize(pieces) == mostCuts ? std::string_view::npos
                                : delimiter.empty()            ? text.find_first_of(space)
                                                               : text.find(delimiter);
        pieces.emplace_back(text.substr(0, cut));
        if (cut == std::string_view::npos)
            return pieces;
        text.remove_prefix(cut + delimiter.size());
    }
}

DynamicShapeKernel stringSplitKernel(const NodeContext& context) {
    return [extents = context.extents(0), delimiter = context.get<std::string>("delimiter"),
            mostCuts = context.integer("maxsplit")](const KernelBuffers& buffers) {
        std::vector<Texts> rows;
        std::size_t width = 0;
        for (const std::string_view text : std::span(buffers.in<std::string_view>(0), elementCount(extents)))
            width = std::max(width, rows.emplace_back(piecesOf(text, delimiter, mostCuts)).size());
        Texts all(rows.size() * width);
        for (std::size_t row = 0; row < rows.size(); ++row)
            std::ranges::copy(rows[row], all.begin() + row * width);
        Extents wider = extents;
        wider.push_back(static_cast<std::int64_t>(width));
        return std::vector{Tensor::fromStrings(wider, all),
                           Tensor::generate(ElementType::I64, extents, [&](std::int64_t row) {
                               return static_cast<double>(rows[row].size());
                           })};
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
        .type = "StringSplit",
        .title = "Split strings",
        .namePrefix = "pieces",
        .category = Category::Strings,
        .help = "Cuts each string into pieces along a new last axis, which is filled up with empty ones, and "
                "counts them.",
        .inputs = {{"X"}},
        .outputs = {{"pieces"}, {"counts", false, true}},
        .attributes = {{.name = "delimiter",
                        .label = "At",
                        .kind = AttributeKind::Text,
                        .fallback = std::string(),
                        .help = "At white space, if empty."},
                       integerAttribute("maxsplit", "Most cuts", -1, "No limit, if negative.")},
        .takes = {.strings = true},
        .infer =
            [](const NodeContext& context) {
                requireStrings(context);
                Types types{context.type(0), {ElementType::I64, context.shape(0)}};
                types[0].shape.emplace_back();
                return types;
            },
        .dynamicShapeKernel = stringSplitKernel,
    });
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
        .aliases = {"slice text", "text"},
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
