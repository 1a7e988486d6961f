#include "app/commands/commands.h"
#include "app/commands/terminal.h"
#include "engine/analysis/dump.h"
#include "engine/core/text.h"
#include "engine/edit/parameters.h"
#include "engine/ops/builtin.h"

namespace ty::app {
namespace {

std::string shapesOf(const Node& node, const Analysis& analysis) {
    const NodeFacts& facts = analysis.of(node.id);
    if (facts.state != NodeState::Valid)
        return facts.state == NodeState::Deferred ? "known in a run" : "?";
    if (const ValueFacts* input =
            node.outputs.empty() && node.wire(0) ? analysis.factsOf(*node.wire(0)) : nullptr)
        return toString(input->type);
    // A stack of layers has two results for each layer's cache.
    constexpr std::size_t mostListed = 4;
    return join(facts.outputs | std::views::take(mostListed), ", ",
                [](const ValueFacts& output) { return toString(output.type); }) +
           (facts.outputs.size() > mostListed ? std::format(" and {} more", facts.outputs.size() - mostListed)
                                              : "");
}

/// Shapes are printed with symbolic dimensions where those can be inferred. Other shapes, and the FLOPs, use
/// the concrete sizes of a run.
void printNodes(const Graph& graph, const Analysis& analysis, const Graph& sized,
                const Analysis& sizedAnalysis) {
    std::vector<Texts> rows{{"Node", "Operator", "Output", "Parameters", "FLOPs"}};
    const auto unlessZero = [](std::int64_t count) { return count == 0 ? "" : formatCount(count); };
    double totalFlops = 0;
    for (const NodeId id : analysis.order) {
        const Node& node = graph.node(id);
        const double flops = flopsOf(sized, builtinOperators(), sizedAnalysis, id);
        totalFlops += flops;
        rows.push_back(
            {node.name, node.op,
             shapesOf(node, analysis.of(id).state == NodeState::Deferred ? sizedAnalysis : analysis),
             unlessZero(parameterCount(graph, builtinOperators(), node)),
             unlessZero(static_cast<std::int64_t>(flops))});
    }
    printTable("lllrr", std::move(rows));
    printLine();
    printLine(std::format("{}, {}, {}", formatCount(std::ssize(analysis.order), "node"),
                          formatCount(parameterCount(graph, builtinOperators()), "parameter"),
                          formatQuantity(totalFlops, "FLOP")));
}

void printPlan(Session session) {
    if (session.program()->sections().size() > 1)
        session.run(); // Later sections have steps only once a run has reached them.
    std::vector<Texts> rows{{"Step", "Kind", "Nodes", "Kernel", "Layout", "Runs if"}};
    for (const StepInfo& step : session.steps())
        rows.push_back({std::to_string(rows.size()), step.kind, join(step.nodeNames, " + "), step.impl,
                        step.layouts, step.condition});
    printLine();
    printTable("rlllll", std::move(rows));
    const PlanMemory memory = session.memory();
    const auto size = [](std::size_t bytes) { return formatQuantity(static_cast<double>(bytes), "B"); };
    printLine();
    printLine(std::format("Arena {}, scratchpad {}, weights {}", size(memory.arenaBytes),
                          size(memory.scratchpadBytes), size(memory.weightBytes)));
}

} // namespace

void check(const ModelArguments& model, const CheckArguments& arguments) {
    const Registry& registry = builtinOperators();
    const Graph loaded = openModel(model, arguments.showPlan ? ModelUse::Using : ModelUse::Inspecting).graph;
    Graph graph = loaded;
    applyShapes(graph, model.choices);
    const Analysis analysis = analyze(graph, registry);
    Graph sized = graph;
    const ClosedDims closed = closeOpenDims(sized, 1);
    const Analysis sizedAnalysis = analyze(sized, registry);

    if (arguments.showIr) {
        for (const std::string& line : split(trimmed(dump(graph, analysis)), '\n'))
            printLine(line);
    } else {
        printNodes(graph, analysis, sized, sizedAnalysis);
    }
    for (const Diagnostic& diagnostic : analysis.diagnostics) {
        if (diagnostic.severity == Severity::Warning)
            printNotice("warning", describe(graph, diagnostic));
    }
    requireNoErrors(graph, analysis);
    if (arguments.showPlan) {
        printPlan(openSession(loaded, model));
        return;
    }
    printAssumptions(closed.notes);
    try {
        requireNoErrors(sized, sizedAnalysis);
    } catch (const Error& error) {
        rethrowNamingDims(error, closed.sizes);
    }
    if (analysis.diagnostics.empty())
        printLine("No problems");
}

} // namespace ty::app
