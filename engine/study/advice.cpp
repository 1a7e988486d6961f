#include "engine/study/advice.h"

#include "engine/core/os/process_limits.h"
#include "engine/edit/parameters.h"
#include "engine/ir/bodies.h"
#include "engine/ir/topology.h"
#include "engine/ir/weights.h"
#include "engine/ops/builtin.h"
#include "engine/study/tunables.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

/// A gain below this share of the run time would be lost in timing noise.
constexpr double leastAdvisedShare = 0.02;

bool isDenormal(float value) { return std::fpclassify(value) == FP_SUBNORMAL; }

/// Each public find function is one rule of advice.
class Adviser {
public:
    Adviser(const Graph& graph, const RunSettings& settings, const Profile& profile)
        : graph_(graph), settings_(settings), profile_(profile), readers_(graph) {
        for (const StepProfile& step : profile.steps) {
            if (step.time.count > 0 && graph.contains(step.info.nodes.front()) && !step.info.isBackward())
                steps_.push_back(&step);
            runNs_ += step.time.count > 0 ? timeOf(step) : 0;
        }
    }

    std::vector<Advice> ranked() && {
        std::ranges::stable_sort(advice_, std::greater(), &Advice::atStakeNs);
        return std::move(advice_);
    }

    void findWhatIsSwitchedOff() {
        const Texts off = settings_.optimisations.namesOfThoseOff();
        const bool isReference = settings_.backend == BackendKind::Reference;
        if (!isReference && off.empty())
            return;
        const auto restore = [](Graph&, RunSettings& settings) {
            settings = {
                .threads = settings.threads, .phase = settings.phase, .precision = settings.precision};
        };
        add({"switched-off",
             isReference ? "The reference back end is running it" : "Optimisations are switched off",
             isReference ? "It runs each node on a portable kernel, to judge the fast kernels by."
                         : "It runs without " + join(off, ", ") + ".",
             runNs_,
             {},
             Remedy{"Use every optimisation", RemedyReach::Settings, restore}});
    }

    void findSlowKernels() {
        std::map<std::pair<std::string, std::string>, Advice> byCause;
        for (const StepProfile* step : steps_) {
            const StepInfo& info = step->info;
            if (settings_.backend == BackendKind::Reference || (!info.isPortable() && !info.isReference()))
                continue;
            const Node& node = leaderOf(*step);
            const std::string why = whySlow(node, info);
            Advice& advice =
                byCause
                    .try_emplace({node.op, why},
                                 Advice{"slow-kernel", node.op + " runs on an unoptimised kernel", why})
                    .first->second;
            advice.atStakeNs += timeOf(*step);
            advice.nodes.push_back(node.id);
        }
        for (const Advice& advice : byCause | std::views::values)
            add(advice);
    }

    void findReorders() {
        std::map<std::string, Advice> byReader;
        for (const StepProfile* step : steps_) {
            if (!step->info.isReorder())
                continue;
            const Node& node = leaderOf(*step);
            Advice& advice =
                byReader
                    .try_emplace(node.op,
                                 Advice{"reorders", "Layouts are changed for " + node.op,
                                        std::format("{} needs a copy from {}, which computes nothing. "
                                                    "Convolutions, pooling and norms keep the channels "
                                                    "last; most other nodes want them in ONNX's order, so it "
                                                    "is cheapest to have those together.",
                                                    node.name, step->info.layouts)})
                    .first->second;
            advice.atStakeNs += timeOf(*step);
            advice.nodes.push_back(node.id);
        }
        for (const Advice& advice : byReader | std::views::values)
            add(advice);
    }

    void findWastedLanes() {
        constexpr std::int64_t lanes = 16;
        for (const StepProfile* step : steps_) {
            const Node& node = leaderOf(*step);
            const Tensor* weights =
                node.is("Conv") && step->info.kind == "convolution" ? graph_.boundTensor(node, 1) : nullptr;
            const auto* groups = attributeOf<std::int64_t>(node, "group");
            const std::int64_t filters = weights ? weights->extents()[0] : 0;
            if (filters < lanes || filters % lanes == 0 || (groups && *groups > 1))
                continue;
            const std::int64_t fewer = filters / lanes * lanes;
            Advice advice{"vector-lanes",
                          std::format("{} has {} filters", node.name, filters),
                          std::format("Kernels work on {} at a time, so {} take about as long as {}. {} "
                                      "would save a whole vector.",
                                      lanes, filters, fewer + lanes, fewer),
                          timeOf(*step) * lanes / static_cast<double>(fewer + lanes),
                          {node.id}};
            const Remedy remedy{std::format("Use {} filters", fewer), RemedyReach::Retraining,
                                [tunable = node.name + ".filters", fewer](Graph& graph, RunSettings&) {
                                    setTunable(graph, tunable, std::to_string(fewer));
                                }};
            if (matters(advice) && keepsItsOutputs(remedy))
                advice.remedy = remedy;
            add(advice);
        }
    }

    void findBlockedFusions() {
        for (const StepProfile* step : steps_) {
            const Node& node = leaderOf(*step);
            const Value* input = step->info.kind == "eltwise" || step->info.kind == "batch_normalization"
                                     ? node.wire(0)
                                     : nullptr;
            const Node* layer = input ? &graph_.node(input->node) : nullptr;
            if (!layer || !builtinOperators().traitsOf(*layer).hasLowPrecisionForm())
                continue;
            std::set<NodeId> others;
            for (const NodeId reader : readersBeyondModules(*input)) {
                if (std::ranges::count(step->info.nodes, reader) == 0)
                    others.insert(reader);
            }
            if (others.empty())
                continue;
            const std::string names = join(others, " and ", [&](NodeId id) { return graph_.node(id).name; });
            Advice advice{"blocked-fusion",
                          std::format("A second reader keeps {} out of its layer", node.op),
                          std::format("{} cannot be fused into {}. {} reads that result too, so it must be "
                                      "written to memory and read again.",
                                      node.name, layer->name, names),
                          timeOf(*step),
                          {layer->id, node.id}};
            if (std::ranges::all_of(others, [&](NodeId id) { return graph_.node(id).is(own::output); }))
                advice.remedy = {"Remove the output " + names, RemedyReach::Model,
                                 [others](Graph& graph, RunSettings&) { graph.remove(others); }};
            add(advice);
        }
    }

    void findInt8Candidates() {
        constexpr double leastFlops = 1e7;
        if (settings_.precision != Precision::F32 || settings_.backend != BackendKind::OneDnn ||
            settings_.phase != Phase::Inference)
            return;
        Advice advice{
            "wide-arithmetic", "The layers multiply in f32",
            "In int8 one instruction does up to four times the work, and the weights take a quarter of the "
            "memory. The setting finds ranges as it runs. Quantise calibrates them beforehand, which is "
            "faster, and gives a model to export."};
        for (const StepProfile* step : steps_) {
            const StepInfo& info = step->info;
            if ((info.kind == "convolution" || info.kind == "matmul") && info.element == "f32" &&
                info.weightBytes > 0 && info.flops >= leastFlops)
                advice.atStakeNs += 0.75 * timeOf(*step);
        }
        advice.remedy = {"Multiply in int8", RemedyReach::Settings,
                         [](Graph&, RunSettings& settings) { settings.precision = Precision::Int8; }};
        add(advice);
    }

    void findMemoryBoundChains() {
        constexpr std::int64_t leastUncachedBytes = 1 << 20;
        const auto onlyMovesData = [](const StepInfo& info) {
            return info.bytes >= leastUncachedBytes && info.flops <= static_cast<double>(info.bytes) &&
                   info.impl != builtInImpl && !info.isReorder() && !info.isPortable();
        };
        Advice advice{"memory-bound"};
        for (const StepProfile* step : steps_) {
            const auto isSuchAStep = [&](const StepSource& source) {
                return onlyMovesData(profile_.steps.at(source.step).info);
            };
            const auto source = std::ranges::find_if(step->info.sources, isSuchAStep);
            if (!onlyMovesData(step->info) || source == step->info.sources.end())
                continue;
            if (advice.nodes.empty())
                advice.reason = std::format("{} is followed by {}. Each makes a pass over a tensor that is "
                                            "too large for a core's cache, and does "
                                            "little with it. Right after a convolution or a product, an "
                                            "activation or a batch norm needs no pass.",
                                            profile_.steps.at(source->step).info.title(), step->info.title());
            advice.atStakeNs += timeOf(*step);
            advice.nodes.push_back(leaderOf(*step).id);
        }
        advice.title = formatCount(std::ssize(advice.nodes), "step") + " in chains that wait for memory";
        add(advice);
    }

    void findTinySteps() {
        constexpr double leastSharedNs = 20e3;
        const int threads = settings_.threads > 0 ? settings_.threads : defaultThreads();
        Advice advice{"tiny-steps",
                      "Its steps are too small for " + formatCount(threads, "thread"),
                      "Most of the time is in steps of under 20 µs. For threads to meet and pass their "
                      "results to each other takes several.",
                      0,
                      {},
                      Remedy{"Use one thread", RemedyReach::Settings,
                             [](Graph&, RunSettings& settings) { settings.threads = 1; }}};
        for (const StepProfile* step : steps_)
            advice.atStakeNs += step->time.medianNs < leastSharedNs ? timeOf(*step) : 0;
        if (threads > 1 && advice.atStakeNs > runNs_ / 2)
            add(advice);
    }

    void findDenormals() {
        Advice advice{"denormals"};
        std::set<std::string> names;
        for (const StepProfile* step : steps_) {
            const Node& node = leaderOf(*step);
            const Tensor* weights = graph_.boundTensor(node, 1);
            // The native kernels treat denormals as zero.
            if (step->info.isReorder() || step->info.impl.starts_with("own:") || !weights ||
                !hasDenormals(*weights))
                continue;
            names.insert(*node.boundWeight(1));
            advice.atStakeNs += timeOf(*step);
            advice.nodes.push_back(node.id);
        }
        advice.title = "Denormal numbers in " + formatCount(std::ssize(names), "weight");
        advice.reason = "They are below 1e-38 and count for nothing, but many CPUs take a hundred times "
                        "longer to multiply them.";
        advice.remedy = {"Set them to zero", RemedyReach::Model, [names](Graph& graph, RunSettings&) {
                             for (const std::string& name : names) {
                                 const Weight old = graph.weights().at(name);
                                 const auto flushed = [values = old.tensor.values<float>()](std::int64_t at) {
                                     return isDenormal(values[at]) ? 0 : values[at];
                                 };
                                 setWeightValues(
                                     graph, name,
                                     Tensor::generate(ElementType::F32, old.tensor.extents(), flushed));
                             }
                         }};
        add(advice);
    }

private:
    /// The step's time in an average run, in nanoseconds.
    double timeOf(const StepProfile& step) const {
        return step.time.medianNs * static_cast<double>(step.time.count) /
               static_cast<double>(profile_.timedLatency.count);
    }

    const Node& leaderOf(const StepProfile& step) const { return graph_.node(step.info.nodes.front()); }
    bool matters(const Advice& advice) const { return advice.atStakeNs > leastAdvisedShare * runNs_; }

    void add(const Advice& advice) {
        if (matters(advice))
            advice_.push_back(advice);
    }

    static std::string whySlow(const Node& node, const StepInfo& step) {
        if (step.element != "f32")
            return std::format("It gives {}, and the fast kernels are for f32.", step.element);
        const auto* dilations = attributeOf<Integers>(node, "dilations");
        if (builtinOperators().traitsOf(node).pool != PoolKind::None && dilations &&
            std::ranges::any_of(*dilations, [](std::int64_t gap) { return gap > 1; }))
            return "oneDNN's pooling does not mean what ONNX's does when it is dilated.";
        if (const auto* size = attributeOf<std::int64_t>(node, "size");
            node.is("LRN") && size && *size % 2 == 0)
            return "With an even size, oneDNN would sum one channel fewer than ONNX does. An odd size runs "
                   "on it.";
        return step.isReference()
                   ? "oneDNN has no generated code for these shapes and layouts."
                   : "Neither oneDNN nor Tensoryard has a vector kernel for it with these settings.";
    }

    std::vector<NodeId> readersBeyondModules(Value value) const {
        std::vector<NodeId> found;
        for (const InputRef& inputRef : readers_.of(value)) {
            const Node& reader = graph_.node(inputRef.node);
            if (!reader.is(own::bodyOutput) || !graph_.node(reader.parent).is(own::module)) {
                found.push_back(reader.id);
                continue;
            }
            const std::vector<NodeId> outputs = bodyOf(graph_, reader.parent).outputs;
            const auto port = static_cast<int>(std::ranges::find(outputs, reader.id) - outputs.begin());
            std::ranges::copy(readersBeyondModules({reader.parent, port}), std::back_inserter(found));
        }
        return found;
    }

    /// Samples a few thousand weights, which is enough to find denormals if they are common enough to matter.
    static bool hasDenormals(const Tensor& weights) {
        if (weights.element() != ElementType::F32)
            return false;
        const std::span<const float> values = weights.values<float>();
        for (std::size_t at = 0; at < values.size(); at += values.size() / 4093 + 1) {
            if (isDenormal(values[at]))
                return true;
        }
        return false;
    }

    bool keepsItsOutputs(const Remedy& remedy) const {
        Graph edited = graph_;
        RunSettings settings;
        remedy.apply(edited, settings);
        fitParameters(edited, builtinOperators());
        const Analysis before = analyze(graph_, builtinOperators());
        const Analysis after = analyze(edited, builtinOperators());
        return !after.hasErrors() &&
               std::ranges::all_of(graph_.nodesOf(own::output), [&](const Node* output) {
                   const ValueFacts* old = output->wire(0) ? before.factsOf(*output->wire(0)) : nullptr;
                   const ValueFacts* facts = old ? after.factsOf(*output->wire(0)) : nullptr;
                   return !old || (facts && facts->type == old->type);
               });
    }

    const Graph& graph_;
    const RunSettings& settings_;
    const Profile& profile_;
    Readers readers_;
    std::vector<const StepProfile*> steps_; ///< The forward steps that ran.
    double runNs_ = 0;
    std::vector<Advice> advice_;
};

} // namespace

std::vector<Advice> adviseOn(const Graph& graph, const RunSettings& settings, const Profile& profile) {
    Adviser adviser(graph, settings, profile);
    for (const auto rule :
         {&Adviser::findWhatIsSwitchedOff, &Adviser::findSlowKernels, &Adviser::findReorders,
          &Adviser::findWastedLanes, &Adviser::findBlockedFusions, &Adviser::findMemoryBoundChains,
          &Adviser::findTinySteps, &Adviser::findDenormals, &Adviser::findInt8Candidates})
        (adviser.*rule)();
    return std::move(adviser).ranked();
}

std::string_view describe(RemedyReach reach) {
    constexpr std::array<std::string_view, 3> sentences{
        "It changes only this engine's settings, not the exported model.",
        "It changes the exported model, and needs no retraining.",
        "It changes the exported model, which then needs retraining."};
    return sentences.at(static_cast<std::size_t>(reach));
}

} // namespace ty
