// Operators that build and index tables. Tables are ONNX's sequences, except that entries may differ in type.

#include "engine/ops/common/moves.h"
#include "engine/ops/families.h"

#include <algorithm>

namespace ty::ops {
namespace {

using Parts = std::vector<Part>;

/// Counts a negative position from the end. A `slack` of 1 also allows the position after the last entry.
std::size_t resolvePosition(std::int64_t position, std::size_t entries, int slack = 0) {
    const auto count = static_cast<std::int64_t>(entries);
    if (position < -count || position >= count + slack)
        fail("there is no position {} in a table of {}", position, count);
    return position < 0 ? position + count : position;
}

void requirePosition(const NodeContext& context, int port) {
    requireIndices(context, port);
    if (product(context.shape(port)).conflictsWith(1))
        failAt(port, "the position must be one number, not {}", toString(context.shape(port)));
}

/// The port's value must be a constant.
std::int64_t positionAt(const NodeContext& context, int port) {
    requirePosition(context, port);
    return loadIndex(context.element(port), context.constant(port)->bytes().data());
}

/// Completes an operator whose result is a table of the parts that `partsOf` lists.
Operator packing(Operator definition, Parts (*partsOf)(const NodeContext&)) {
    definition.category = Category::Tables;
    definition.outputs = {{"table"}};
    definition.stepKind = "table";
    definition.infer = [partsOf](const NodeContext& context) {
        Types entries;
        std::ranges::transform(partsOf(context), std::back_inserter(entries), &Part::type);
        return Types{tableType(std::move(entries))};
    };
    return moving(std::move(definition), [partsOf](const NodeContext& context) {
        const std::vector<std::size_t> offsets = entryOffsets(context.outputTypes()[0]);
        Moves moves;
        for (const Part& part : partsOf(context))
            moves.push_back({part.port, part.offset, offsets[moves.size()], bytesOf(part.type)});
        return moves;
    });
}

Parts inputParts(const NodeContext& context) {
    Parts parts(context.node().inputs.size());
    for (int port = 0; port < std::ssize(parts); ++port)
        parts[port] = {port, 0, context.type(port)};
    return parts;
}

Parts partsAfterInsertion(const NodeContext& context) {
    Parts parts = entriesAt(context, 0);
    const std::size_t position =
        context.has(2) ? resolvePosition(positionAt(context, 2), parts.size(), 1) : parts.size();
    parts.insert(parts.begin() + position, {1, 0, context.type(1)});
    return parts;
}

Parts partsAfterErasure(const NodeContext& context) {
    Parts parts = entriesAt(context, 0);
    parts.erase(parts.begin() + resolvePosition(context.has(1) ? positionAt(context, 1) : -1, parts.size()));
    return parts;
}

/// The output type depends on the run only if the position is computed at run time and the entries' types
/// differ.
bool selectionDependsOnRun(const NodeContext& context) {
    const Parts parts = entriesAt(context, 0);
    requirePosition(context, 1);
    return !context.constant(1) &&
           !std::ranges::all_of(parts, [&](const Part& part) { return part.type == parts[0].type; });
}

Types inferSelection(const NodeContext& context) {
    const Parts parts = entriesAt(context, 0);
    return {parts[resolvePosition(context.constant(1) ? positionAt(context, 1) : 0, parts.size())].type};
}

/// Finds the entry that the position on port 1 names, in each run.
class Selector {
public:
    explicit Selector(const NodeContext& context)
        : offsets_(entryOffsets(context.type(0))),
          positionType_(context.element(1)),
          bytes_(bytesOf(context.outputTypes()[0])) {}

    std::size_t offset(const std::byte* position) const {
        return offsets_[resolvePosition(loadIndex(positionType_, position), offsets_.size())];
    }
    std::size_t bytes() const { return bytes_; }

private:
    std::vector<std::size_t> offsets_;
    ElementType positionType_;
    std::size_t bytes_;
};

Operator selection() {
    return {
        .type = "SequenceAt",
        .title = "Select from table",
        .namePrefix = "select",
        .category = Category::Tables,
        .aliases = {"SelectTable", "index"},
        .help = "One entry of a table. Positions count from 0, and -1 is the last.",
        .inputs = {{"table"}, indexPort("position", 0, PortKind::Position)},
        .takes = anyValue,
        .infer = inferSelection,
        .dependsOnRun = selectionDependsOnRun,
        .kernel = [](const NodeContext& context) -> Kernel {
            return [selector = Selector(context)](const KernelBuffers& buffers) {
                std::copy_n(buffers.inputs[0] + selector.offset(buffers.inputs[1]), selector.bytes(),
                            buffers.outputs[0]);
            };
        },
        .summary =
            [](const NodeContext& context) {
                return context.constant(1) ? std::to_string(positionAt(context, 1)) : "";
            },
        .gradient = byKernel({.inputs = {1}}),
        .backward = [](const NodeContext& context) -> BackwardKernel {
            return [selector = Selector(context)](const BackwardBuffers& buffers) {
                std::copy_n(buffers.gradOutput<std::byte>(), selector.bytes(),
                            buffers.gradients[0] + selector.offset(buffers.inputs[1]));
            };
        },
        .stepKind = "table",
    };
}

} // namespace

void addTables(Registry& registry) {
    const InputPort position{.name = "position", .kind = PortKind::Setting, .optional = true};
    registry.add(packing({.type = "SequenceConstruct",
                          .title = "Pack table",
                          .namePrefix = "table",
                          .aliases = {"ConcatTable", "list", "tuple"},
                          .help = "Makes a table, which is an ordered list of values. They may differ in "
                                  "type and shape, or be tables.",
                          .inputs = {{.name = "inputs", .variadic = true}}},
                         inputParts));
    registry.add(selection());
    registry.add(packing({.type = "SequenceInsert",
                          .title = "Insert in table",
                          .namePrefix = "insert",
                          .aliases = {"append"},
                          .help = "A table with one more entry: at the position, or else at the end.",
                          .inputs = {{"table"}, {"entry"}, position}},
                         partsAfterInsertion));
    registry.add(packing({.type = "SequenceErase",
                          .title = "Erase from table",
                          .namePrefix = "erase",
                          .aliases = {"remove", "pop"},
                          .help = "A table without the entry at the position, or else without its last.",
                          .inputs = {{"table"}, position}},
                         partsAfterErasure));
    Operator empty = packing(
        {.type = "SequenceEmpty",
         .title = "Empty table",
         .namePrefix = "empty",
         .help = "A table without entries, for a Loop to insert in.",
         .attributes = {integerAttribute("dtype", "", 1, "Unused, since entries may have any type.")}},
        inputParts);
    empty.gradient = nullptr;
    registry.add(std::move(empty));
    registry.add({
        .type = "SequenceLength",
        .title = "Table length",
        .namePrefix = "length",
        .category = Category::Tables,
        .aliases = {"len"},
        .help = "The number of entries, as an i64.",
        .inputs = {{"table"}},
        .takes = anyValue,
        .infer =
            [](const NodeContext& context) {
                entriesAt(context, 0);
                return Types{{ElementType::I64}};
            },
        .kernel = [](const NodeContext& context) -> Kernel {
            return [length = context.extents(0)[0]](const KernelBuffers& buffers) {
                *buffers.out<std::int64_t>() = length;
            };
        },
        .stepKind = "table",
    });
}

} // namespace ty::ops
