#include "app/commands/commands.h"
#include "app/commands/terminal.h"
#include "engine/core/text.h"
#include "engine/ops/builtin.h"

#include <algorithm>

namespace ty::app {
namespace {

std::string describeOpsets(const OpsetRange& opsets) {
    if (opsets.first != OpsetRange().first)
        return std::format(" (from opset {})", opsets.first);
    return opsets.last != OpsetRange().last ? std::format(" (until opset {})", opsets.last) : "";
}

std::string describeInput(const InputPort& port) {
    const char* count = port.optional ? ", optional" : "";
    return std::format("`{}`{}{}", port.name, port.variadic ? ", any number" : count,
                       describeOpsets(port.opsets));
}

std::string describeOrigin(const Operator& definition) {
    if (definition.domain.empty())
        return std::format("ONNX operator: `{}`{}", definition.type, describeOpsets(definition.opsets));
    if (definition.domain == ownDomain)
        return std::format("Operator of our own: `{}`", definition.type);
    return std::format("Operator of `{}`: `{}`", definition.domain, definition.type);
}

void printOperator(const Operator& definition) {
    printLine();
    printLine("## " + definition.title);
    printLine();
    printLine(definition.help);
    printLine();
    printLine("- " + describeOrigin(definition));
    if (!definition.aliases.empty())
        printLine("- Also found as: " + join(definition.aliases, ", "));
    if (!definition.inputs.empty())
        printLine("- Inputs: " + join(definition.inputs, "; ", describeInput));
    if (!definition.outputs.empty())
        printLine("- Outputs: " + join(definition.outputs, "; ", [](const OutputPort& port) {
                      const char* count = port.optional ? ", optional" : "";
                      return std::format("`{}`{}", port.name, port.variadic ? ", any number" : count);
                  }));
    if (definition.lacksGradient)
        printLine("- Has no gradient: one through it is refused");
    if (definition.attributes.empty())
        return;
    printLine();
    printLine("| Attribute | Default | Meaning |");
    printLine("|---|---|---|");
    for (const AttributeSpec& spec : definition.attributes)
        printLine(std::format("| `{}`{} | {} | {} |", spec.name, describeOpsets(spec.opsets),
                              spec.fallback ? formatAttribute(*spec.fallback) : "", spec.help));
}

} // namespace

void printOperatorReference() {
    printLine("# Operators");
    printLine();
    printLine("`tensoryard operators` writes this page from the registry. Operators that ONNX has mean what "
              "ONNX says.");
    std::deque<Operator> operators = builtinOperators().operators();
    std::ranges::stable_sort(operators, {}, &Operator::category);
    Texts refused;
    for (const Operator& definition : operators) {
        if (definition.lacksGradient)
            refused.push_back(std::format("`{}`", definition.type));
    }
    std::ranges::sort(refused);
    printLine();
    printLine("These have no gradient yet, so one through them is refused: " + join(refused, ", ") + ".");
    printLine(
        "So is one through a scatter that multiplies or takes extremes, or through a recurrent layer with "
        "other activations, a clip, peepholes or coupled gates.");
    std::ranges::for_each(operators, printOperator);
}

} // namespace ty::app
