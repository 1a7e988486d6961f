#include "engine/session/throughput.h"

#include "engine/backends/cpu/threads.h"
#include "engine/core/os/process_limits.h"
#include "engine/core/stopwatch.h"

#include <barrier>
#include <future>
#include <utility>

namespace ty {
namespace {

constexpr std::size_t throughputWindow = 1 << 20;

} // namespace

int threadsForEachContext(int threads, int contexts) {
    return threads > 0 ? threads : std::max(defaultThreads() / contexts, 1);
}

Throughput measureThroughput(const Session& session, std::span<const InputValues> samples, int contexts,
                             double seconds) {
    if (session.settings().phase != Phase::Inference)
        fail("several contexts can run only in the inference phase, since training changes what they share");
    const auto budgetNs = static_cast<std::int64_t>(seconds * 1e9);
    std::mutex mutex;
    Series latencies(throughputWindow);
    Throughput total{.contexts = contexts};
    std::barrier areWarm(contexts);

    const auto serve = [&](std::size_t first) {
        cpu::useThreads(session.settings().threads);
        Context context(session.program());
        const auto run = [&](std::size_t sample) {
            for (const auto& [id, tensor] : samples[(first + sample) % samples.size()])
                context.setInput(id, ValueRef::to(tensor));
            context.run(nullptr);
        };
        try {
            const Stopwatch warming;
            for (std::size_t sample = 0;
                 sample == 0 || (sample < samples.size() && warming.elapsedNs() < budgetNs); ++sample)
                run(sample);
        } catch (...) {
            areWarm.arrive_and_drop();
            throw;
        }
        areWarm.arrive_and_wait();
        std::vector<std::int64_t> own;
        const Stopwatch clock;
        std::int64_t lastNs = 0;
        while (own.empty() || (lastNs < budgetNs && own.size() < throughputWindow)) {
            run(own.size());
            const std::int64_t nowNs = clock.elapsedNs();
            own.push_back(nowNs - std::exchange(lastNs, nowNs));
        }
        const std::scoped_lock lock(mutex);
        for (const std::int64_t latencyNs : own)
            latencies.add(latencyNs);
        total.runsPerSecond += static_cast<double>(own.size()) / static_cast<double>(lastNs) * 1e9;
        const PlanMemory memory = context.memory();
        total.bytes += static_cast<std::int64_t>(total.bytes == 0 ? memory.total()
                                                                  : memory.total() - memory.weightBytes);
    };
    std::vector<std::future<void>> threads;
    threads.reserve(contexts);
    for (int index = 0; index < contexts; ++index)
        threads.push_back(std::async(std::launch::async, serve, samples.size() * index / contexts));
    for (std::future<void>& thread : threads)
        thread.get();
    total.latency = latencies.summary();
    return total;
}

} // namespace ty
