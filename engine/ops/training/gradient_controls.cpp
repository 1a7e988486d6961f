// Operators whose gradients differ on purpose from those of what they compute.

#include "engine/ops/common/rules.h"
#include "engine/ops/families.h"

namespace ty::ops {

void addGradientControls(Registry& registry) {
    registry.add({
        .type = "StopGradient",
        .domain = std::string(ownDomain),
        .traits = {.isView = true, .isIdentity = true, .onlyMovesData = true, .keepsValues = true},
        .title = "Stop gradient",
        .namePrefix = "stop",
        .category = Category::Loss,
        .aliases = {"detach", "stop_gradient"},
        .help = "Passes its input on, and no gradient back. An export writes it as an Identity.",
        .inputs = {{"X"}},
        .takes = anyValue,
        .infer = [](const NodeContext& context) { return Types{context.type(0)}; },
        .kernel = copyingKernel,
    });

    Operator choice = registry.get("Hardmax");
    choice.type = "StraightThrough";
    choice.domain = ownDomain;
    choice.title = "Straight-through choice";
    choice.namePrefix = "choice";
    choice.category = Category::Loss;
    choice.aliases = {"straight-through estimator", "hard gumbel_softmax"};
    choice.help =
        "1 at the largest value along an axis, and 0 elsewhere. The gradient passes back unchanged, so "
        "the probabilities behind a hard choice can learn. An export writes it as a Hardmax.";
    choice.gradient = [](GradientBuilder& builder) { builder.give(0, [&] { return builder.gradOutput(); }); };
    registry.add(std::move(choice));
}

} // namespace ty::ops
