// Bitwise operators. Signedness does not matter to them, so their kernels depend only on the integer's width.

#include "engine/core/text.h"
#include "engine/ops/common/elementwise.h"
#include "engine/ops/families.h"

namespace ty::ops {
namespace {

using BitFunction = std::uint64_t (*)(std::uint64_t, std::uint64_t);

void requireInteger(const NodeContext& context) {
    if (!isInteger(context.element()))
        failAt(0, "{} runs on integers, not {}", context.definition().title, nameOf(context.element()));
}

void requireUnsigned(const NodeContext& context) {
    if (!isInteger(context.element()) || rangeOf(context.element()).first < 0)
        failAt(0, "{} runs on unsigned integers, not {}", context.definition().title,
               nameOf(context.element()));
}

Kernel bitKernel(const NodeContext& context, BitFunction function) {
    const auto ofWidth = [&]<class T>(T) {
        return broadcastKernel<T>(context, [function](T a, T b) { return static_cast<T>(function(a, b)); });
    };
    switch (bytesOf(context.element())) {
    case 1: return ofWidth(std::uint8_t{});
    case 2: return ofWidth(std::uint16_t{});
    case 4: return ofWidth(std::uint32_t{});
    default: return ofWidth(std::uint64_t{});
    }
}

Operator bitwise(const std::string& name, std::string help, BitFunction function) {
    return broadcasting(
        {.type = "Bitwise" + name,
         .title = "Bitwise " + lowerCase(name),
         .namePrefix = "bit" + lowerCase(name),
         .category = Category::Logic,
         .help = std::move(help),
         .kernel = [function](const NodeContext& context) { return bitKernel(context, function); }},
        lowerCase(name), requireInteger);
}

Kernel shiftKernel(const NodeContext& context) {
    using Bits = std::uint64_t;
    if (context.get<std::string>("direction") == "LEFT")
        return bitKernel(context, [](Bits a, Bits b) { return b < 64 ? a << b : 0; });
    return bitKernel(context, [](Bits a, Bits b) { return b < 64 ? a >> b : 0; });
}

} // namespace

void addBits(Registry& registry) {
    using Bits = std::uint64_t;
    registry.add(bitwise("And", "The bits that both A and B have.", [](Bits a, Bits b) { return a & b; }));
    registry.add(bitwise("Or", "The bits that A or B has.", [](Bits a, Bits b) { return a | b; }));
    registry.add(
        bitwise("Xor", "The bits that exactly one of A and B has.", [](Bits a, Bits b) { return a ^ b; }));
    registry.add(unary({.type = "BitwiseNot",
                        .title = "Bitwise not",
                        .namePrefix = "bitnot",
                        .category = Category::Logic,
                        .help = "Flips every bit."},
                       requireInteger, [](auto x) { return 0 - wrapping(x) - 1; }));
    AttributeSpec direction =
        choiceAttribute("direction", "Direction", {"LEFT", "RIGHT"}, "LEFT shifts towards the high bits.");
    direction.initial = direction.fallback;
    registry.add(broadcasting({.type = "BitShift",
                               .title = "Bit shift",
                               .namePrefix = "shift",
                               .category = Category::Logic,
                               .help = "Moves the bits of A by B places.",
                               .attributes = {direction},
                               .kernel = shiftKernel},
                              "by", requireUnsigned));
}

} // namespace ty::ops
