#include "engine/train/group_start.h"

#include "engine/analysis/dump.h"
#include "engine/data/fingerprint.h"
#include "engine/ops/builtin.h"
#include "engine/train/training_options.h"

#include <fstream>
#include <sys/mman.h>
#include <unistd.h>

namespace ty {
namespace {

std::string fingerprintOf(const Graph& graph) {
    std::string text = dump(graph, analyze(graph, builtinOperators()));
    for (const auto& [name, weight] : graph.weights())
        text += std::format("{} {} {}\n", name, static_cast<int>(weight.role),
                            hashOf(weight.tensor.serialised()));
    return hashOf(asBytes(text));
}

} // namespace

void requireSameTraining(ProcessGroup& group, const Graph& graph, const DataSet& data,
                         const TrainingSettings& settings) {
    const auto requireSame = [&](std::string_view what, const std::string& own) {
        const Texts all = group.gather(own);
        for (std::size_t rank = 1; rank < all.size(); ++rank) {
            if (all[rank] != all[0])
                fail("process {} has {} than process 0; give every process the same files and options", rank,
                     what);
        }
    };
    // The seed splits the data, and the data may shape the model.
    requireSame("other options", std::format("{} {} {}", settings.seed, settings.teacher.string(),
                                             join(optionValuesOf(settings) | std::views::values, " ")));
    requireSame("other data", fingerprintOf(data));
    requireSame("another model", fingerprintOf(graph));
}

std::optional<Checkpoint> readCheckpointForAll(ProcessGroup& group, const Path& path) {
    if (group.isFirst()) {
        std::optional<Checkpoint> checkpoint =
            path.empty() ? std::nullopt : std::optional(readCheckpoint(path));
        if (group.size() > 1)
            group.broadcast(checkpoint ? readFile(path) : "");
        return checkpoint;
    }
    const std::string bytes = group.broadcast({});
    if (bytes.empty())
        return std::nullopt;
    // The reader wants a file, and this one is only in memory.
    const int descriptor = ::memfd_create("checkpoint", MFD_CLOEXEC);
    const Path copy = std::format("/proc/self/fd/{}", descriptor);
    if (descriptor < 0 || !(std::ofstream(copy, std::ios::binary) << bytes << std::flush))
        fail("there is no room for a copy of the checkpoint");
    Checkpoint checkpoint = readCheckpoint(copy);
    ::close(descriptor);
    return checkpoint;
}

} // namespace ty
