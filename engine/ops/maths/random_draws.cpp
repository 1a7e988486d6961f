// Operators that draw new numbers in each run. The sequence follows from the seed, or else from the node's
// name.

#include "engine/core/random.h"
#include "engine/ops/common/floats.h"
#include "engine/ops/common/settings.h"
#include "engine/ops/families.h"

#include <cmath>
#include <numbers>

namespace ty::ops {
namespace {

using Pair = std::array<double, 2>;

struct Distribution {
    std::string name;
    std::array<AttributeSpec, 2> attributes;
    /// Makes two draws from two uniform numbers in [0, 1), given the values of the attributes.
    Pair (*draw)(Pair uniform, double, double);
};

Pair drawUniform(Pair uniform, double low, double high) {
    return {low + (high - low) * uniform[0], low + (high - low) * uniform[1]};
}

/// Uses the Box–Muller transform. Noise needs no more digits than a float has, and those are quicker.
Pair drawNormal(Pair uniform, double mean, double deviation) {
    const double radius = deviation * std::sqrt(-2 * std::log(static_cast<float>(1 - uniform[0])));
    const auto angle = static_cast<float>(2 * std::numbers::pi * uniform[1]);
    return {mean + radius * std::cos(angle), mean + radius * std::sin(angle)};
}

Types inferDraws(const NodeContext& context) {
    TensorType type = context.definition().attribute("shape") == nullptr
                          ? context.type(0)
                          : TensorType{ElementType::F32, checkedShape(context.get<Integers>("shape"))};
    if (context.find<std::int64_t>("dtype"))
        type.element = elementNamedBy(context, "dtype");
    if (!isFloat(type.element))
        fail("it draws floats, not {}; set its type", nameOf(type.element));
    return {type};
}

auto fillingWithDraws(const Distribution& distribution, const NodeContext& context) {
    return [draw = distribution.draw, a = context.real(distribution.attributes[0].name),
            b = context.real(distribution.attributes[1].name), element = context.outputTypes()[0].element,
            count = elementCount(context.outputExtents())](std::uint64_t seed, std::byte* result) {
        forEachRun(count, [&](std::int64_t start, std::int64_t length) {
            Pair draws{};
            for (std::int64_t at = start; at < start + length; ++at) {
                if (at % 2 == 0)
                    draws = draw({uniformAt(seed, at), uniformAt(seed, at + 1)}, a, b);
                if (element == ElementType::F32)
                    reinterpret_cast<float*>(result)[at] = static_cast<float>(draws[at % 2]);
                else
                    storeElement(element, result, at, draws[at % 2]);
            }
        });
    };
}

Operator drawing(const Distribution& distribution, bool copiesShape) {
    Operator definition{
        .type = "Random" + distribution.name + (copiesShape ? "Like" : ""),
        .traits = {.isRandom = true},
        .title = distribution.name + " noise" + (copiesShape ? " like" : ""),
        .namePrefix = "noise",
        .category = Category::Signal,
        .help = std::format("Draws new numbers in each run, in {} shape.",
                            copiesShape ? "its input's" : "the given"),
        .attributes = {distribution.attributes[0],
                       distribution.attributes[1],
                       elementAttribute("dtype", "Type", isFloat, "By ONNX's code."),
                       {.name = "seed",
                        .label = "Seed",
                        .kind = AttributeKind::Real,
                        .help = "The node's name, if empty."}},
        .takes = anyTensor,
        .infer = inferDraws,
        .kernel = [distribution](const NodeContext& context) -> Kernel {
            const auto* seed = context.find<float>("seed");
            return [fill = fillingWithDraws(distribution, context),
                    random = Random(seed ? formatAttribute(*seed) : context.node().name)](
                       const KernelBuffers& buffers) mutable {
                fill(random.integer(0, std::int64_t{1} << 62), buffers.outputs[0]);
            };
        },
        .stepKind = "random",
    };
    if (copiesShape)
        definition.inputs = {{"X"}};
    else
        definition.attributes.push_back(
            startingAs(Integers{1, 16}, listAttribute("shape", "Shape", "Of the result.")));
    return definition;
}

/// The form that a node takes in a Loop, and in training. Its draws follow from a seed on its last port.
Operator seededDrawing(const Distribution& distribution, bool copiesShape) {
    Operator definition = drawing(distribution, copiesShape);
    definition.type = "Seeded" + definition.type;
    definition.domain = ownDomain;
    definition.traits = {};
    definition.inputs.push_back({"seed"});
    definition.kernel = [distribution](const NodeContext& context) -> Kernel {
        return [fill = fillingWithDraws(distribution, context)](const KernelBuffers& buffers) {
            fill(*buffers.in<std::uint64_t>(buffers.inputs.size() - 1), buffers.outputs[0]);
        };
    };
    definition.isInternal = true;
    return definition;
}

} // namespace

void addRandomDraws(Registry& registry) {
    const std::array distributions{
        Distribution{"Uniform",
                     {realAttribute("low", "Low", 0, "The least value."),
                      realAttribute("high", "High", 1, "Values stay below this.")},
                     drawUniform},
        Distribution{"Normal",
                     {realAttribute("mean", "Mean", 0, "The centre."),
                      realAttribute("scale", "Deviation", 1, "The standard deviation.")},
                     drawNormal}};
    for (const Distribution& distribution : distributions) {
        for (const bool copiesShape : {false, true}) {
            registry.add(drawing(distribution, copiesShape));
            registry.add(seededDrawing(distribution, copiesShape));
        }
    }
}

} // namespace ty::ops
