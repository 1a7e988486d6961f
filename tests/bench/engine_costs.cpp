// What the engine spends outside its kernels: on each step of a run, and on compiling.

#include "engine/backends/cpu/onednn/layout.h"
#include "engine/backends/cpu/onednn/team_stream.h"
#include "engine/backends/cpu/threads.h"
#include "engine/core/stopwatch.h"
#include "engine/session/session.h"
#include "tests/bench/large_graphs.h"
#include "tests/bench/window_bench.h"

#include <iostream>
#include <malloc.h>

namespace ty::bench {
namespace {

constexpr double maxOverheadNs = 1'000;
constexpr double maxGrowth = 13;
constexpr int costRounds = 9;

double medianNsOf(int count, const std::function<void()>& work) {
    std::vector<double> durationsNs;
    for (int iteration = 0; iteration < count; ++iteration) {
        const Stopwatch clock;
        work();
        durationsNs.push_back(static_cast<double>(clock.elapsedNs()));
    }
    return quantileOf(durationsNs, 0.5);
}

bool measureOverhead() {
    constexpr int steps = 1'000;
    constexpr std::int64_t length = 16;
    Session session(chainOf("Elu", steps, length), {});

    const cpu::ThreadLimit limit(1);
    const dnnl::engine& engine = cpu::onednn::cpuEngine();
    const dnnl::stream& stream = cpu::onednn::teamStream();
    const cpu::onednn::Desc desc = cpu::onednn::rowMajor({length});
    const dnnl::eltwise_forward primitive(
        {engine, dnnl::prop_kind::forward_inference, dnnl::algorithm::eltwise_elu, desc, desc, 1.0F});
    std::vector<float> values(2 * length, 0.5F);
    const dnnl::memory from(desc, engine, values.data());
    const dnnl::memory to(desc, engine, values.data() + length);
    const std::array<dnnl_exec_arg_t, 2> arguments{{{DNNL_ARG_SRC, from.get()}, {DNNL_ARG_DST, to.get()}}};
    const auto bareLoop = [bare = primitive.get(), queue = stream.get(), list = arguments.data()] {
        const cpu::ThreadLimit one(1);
        for (int step = 0; step < steps; ++step)
            dnnl_primitive_execute(bare, queue, 2, list);
    };

    std::vector<double> bareNs;
    std::vector<double> extraNs;
    for (int round = 0; round < costRounds; ++round) {
        bareNs.push_back(medianNsOf(101, bareLoop) / steps);
        extraNs.push_back(medianNsOf(101, [&] { session.run(); }) / steps - bareNs.back());
    }
    const double overheadNs = quantileOf(extraNs, 0.5);
    std::cout << std::format("A plan of {} steps on {} numbers\n", session.steps().size(), length);
    return judge(
        overheadNs < maxOverheadNs,
        std::format(
            "each takes {:.0f} ns ({:.0f} to {:.0f}) more than the {:.0f} ns of a bare loop; target under {}",
            overheadNs, std::ranges::min(extraNs), std::ranges::max(extraNs), quantileOf(bareNs, 0.5),
            maxOverheadNs));
}

struct CompileCost {
    double ms = 0;
    double megabytes = 0; ///< That the session holds.
};

double allocatedBytes() { return static_cast<double>(mallinfo2().uordblks + mallinfo2().hblkhd); }

CompileCost costOf(const Graph& graph) {
    const double before = allocatedBytes();
    const Stopwatch clock;
    const Session session(graph, {});
    return {static_cast<double>(clock.elapsedNs()) / 1e6, (allocatedBytes() - before) / 1e6};
}

bool measureGrowth(const std::string& name, Graph (*make)(std::size_t)) {
    const Graph small = make(largeNodeCount / 10);
    const Graph large = make(largeNodeCount);
    costOf(small); // oneDNN keeps the code that it generates.
    std::vector<double> timeRatios;
    std::vector<double> largeMs;
    double memoryRatio = 0;
    for (int round = 0; round < costRounds; ++round) {
        const CompileCost less = costOf(small);
        const CompileCost more = costOf(large);
        timeRatios.push_back(largeMs.emplace_back(more.ms) / less.ms);
        memoryRatio = std::max(memoryRatio, more.megabytes / less.megabytes);
    }
    const double timeRatio = quantileOf(timeRatios, 0.5);
    std::cout << std::format("Compiling a {} graph of {} nodes, against one of {}\n", name, large.size(),
                             small.size());
    return judge(
        std::max(timeRatio, memoryRatio) <= maxGrowth,
        std::format(
            "{:.0f} ms, which is {:.1f} times the time, with {:.1f} times the memory; target at most {}",
            quantileOf(largeMs, 0.5), timeRatio, memoryRatio, maxGrowth));
}

/// Every size is new. Multiplying by a prime shuffles them.
bool measureManySizes() {
    constexpr std::int64_t side = 100;
    constexpr double mostGrowth = 1.05;
    Graph graph = deepGraph(40);
    const NodeId input = graph.nodesOf(own::input)[0]->id;
    setInputShape(graph, input, {1, 8, Dim::named("H"), Dim::named("W")});
    Session session(graph, {.keepsSizesOpen = true});
    const std::size_t rows = session.steps().size();
    std::vector<double> megabytes;
    for (std::int64_t index = 0; index < side * side; ++index) {
        const std::int64_t mixed = index * 7919 % (side * side);
        const Tensor picture = Tensor::generate(ElementType::F32, {1, 8, 4 + mixed / side, 4 + mixed % side},
                                                [](std::int64_t) { return 0.5; });
        session.run({{input, picture}});
        if ((index + 1) % (side * side / 2) == 0)
            megabytes.push_back(allocatedBytes() / 1e6);
    }
    const Bindings bindings = session.bindings();
    std::cout << std::format(
        "{} different sizes, bound in {:.1f} µs a step; {} rows at first, and {} in the end\n",
        bindings.count,
        static_cast<double>(bindings.totalNs) / 1e3 / static_cast<double>(bindings.count * rows), rows,
        session.steps().size());
    return judge(
        megabytes[1] <= mostGrowth * megabytes[0],
        std::format("{:.0f} MB after half of them, and {:.0f} MB after all; target at most {} times as much",
                    megabytes[0], megabytes[1], mostGrowth));
}

} // namespace

bool measureEngineCosts() {
    const std::array verdicts{measureOverhead(), measureManySizes(), measureGrowth("deep", deepGraph),
                              measureGrowth("wide", wideGraph), measureGrowth("branching", manyBranches)};
    return std::ranges::count(verdicts, false) == 0;
}

} // namespace ty::bench
