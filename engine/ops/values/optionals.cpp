// A present optional is just its value, and an absent optional has the type none. A plan is made for concrete
// types, so it always knows whether an optional is present.

#include "engine/ops/common/moves.h"
#include "engine/ops/families.h"

namespace ty::ops {
namespace {

bool isPresent(const NodeContext& context) { return context.has(0) && !context.type(0).isNone(); }

Operator optionalPassThrough(Operator definition) {
    definition.category = Category::Tables;
    return moving(std::move(definition), [](const NodeContext& context) {
        return isPresent(context) ? Moves{{.bytes = bytesOf(context.type(0))}} : Moves();
    });
}

} // namespace

void addOptionals(Registry& registry) {
    registry.add(optionalPassThrough({
        .type = "Optional",
        .title = "Optional",
        .namePrefix = "optional",
        .help = "An optional that holds its input, or nothing if it has none.",
        .inputs = {optionalPort({"X"})},
        .attributes = {{.name = std::string(opaquePrefix) + "type",
                        .kind = AttributeKind::Values,
                        .help = "What it would hold, as ONNX wrote that."}},
        .infer =
            [](const NodeContext& context) { return Types{context.has(0) ? context.type(0) : noneType()}; },
    }));
    registry.add(optionalPassThrough({
        .type = "OptionalGetElement",
        .title = "Take optional",
        .namePrefix = "take",
        .help = "What an optional holds. It is an error if that is nothing.",
        .inputs = {{"X"}},
        .infer =
            [](const NodeContext& context) {
                if (!isPresent(context))
                    failAt(0, "the optional holds nothing");
                return Types{context.type(0)};
            },
    }));
    registry.add({
        .type = "OptionalHasElement",
        .title = "Is present",
        .namePrefix = "present",
        .category = Category::Tables,
        .help = "Whether an optional holds something.",
        .inputs = {optionalPort({"X"})},
        .takes = anyValue,
        .infer = [](const NodeContext&) { return Types{{ElementType::Bool}}; },
        .kernel = [](const NodeContext& context) -> Kernel {
            return [answer = isPresent(context)](const KernelBuffers& buffers) {
                *buffers.out<bool>() = answer;
            };
        },
        .unreadPorts = {0},
    });
}

} // namespace ty::ops
