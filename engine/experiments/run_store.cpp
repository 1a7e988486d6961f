#include "engine/experiments/run_store.h"

#include "engine/io/model_file.h"
#include "engine/ops/builtin.h"
#include "engine/train/checkpoint.h"
#include "engine/train/quantised_training.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace ty {
namespace {

/// Runs hold a model's graph and weights, so whoever may not read the model is kept out of their folder.
void createStoreFolder(const Path& folder) {
    namespace filesystem = std::filesystem;
    using filesystem::perms;
    std::error_code ignored;
    if (!filesystem::create_directories(folder, ignored))
        return;
    const perms model = filesystem::status(Path(folder).replace_extension(), ignored).permissions();
    for (const auto& [read, all] :
         {std::pair{perms::group_read, perms::group_all}, {perms::others_read, perms::others_all}}) {
        if ((model & read) == perms::none)
            filesystem::permissions(folder, all, filesystem::perm_options::remove, ignored);
    }
}

} // namespace

Path RunStore::bestFileOf(const std::string& id, std::int64_t epoch) const {
    return folderOf(id) / std::format("best-{}.checkpoint", epoch);
}

Texts RunStore::entries() const {
    Texts names;
    std::error_code failure;
    for (std::filesystem::directory_iterator entry(folder_, failure); entry != end(entry);
         entry.increment(failure))
        names.push_back(entry->path().filename());
    return names;
}

bool RunStore::contains(const std::string& id) const {
    std::error_code ignored;
    return isId(id) && std::filesystem::exists(folderOf(id) / recordFile, ignored);
}

RunRecord RunStore::read(const std::string& id) const {
    RunRecord run;
    readStoredJson(folderOf(id) / recordFile, runFormat, runVersion,
                   [&](const Json& json) { run = runFromJson(json); });
    run.id = id;
    run.isRunning = run.state == RunState::Unfinished && FileLock::isHeld(folderOf(id) / lockFile);
    if (std::error_code ignored; std::filesystem::exists(folderOf(id) / nameFile, ignored))
        run.name = validUtf8(std::string(trimmed(readFile(folderOf(id) / nameFile))));
    return run;
}

std::string RunStore::revisionOf(const std::string& id) const {
    const Path folder = folderOf(id);
    return std::format("{} {} {}", ty::revisionOf(folder / recordFile), ty::revisionOf(folder / nameFile),
                       FileLock::isHeld(folder / lockFile));
}

std::vector<RunRecord> RunStore::readAll(Texts* problems) const {
    std::vector<RunRecord> runs;
    for (const std::string& id : entries()) {
        try {
            if (contains(id))
                runs.push_back(read(id));
        } catch (const Error& error) {
            if (problems && contains(id)) // Another program may have just deleted it.
                problems->emplace_back(error.what());
        }
    }
    std::ranges::sort(runs, {}, [](const RunRecord& run) { return std::tie(run.startSeconds, run.id); });
    return runs;
}

std::optional<FileLock> RunStore::lock(const std::string& entry) const {
    createStoreFolder(folder_);
    if (std::error_code failure; !std::filesystem::create_directories(folderOf(entry), failure) && failure)
        fail("{}: cannot keep runs there: {}", folder_.string(), failure.message());
    return FileLock::take(folderOf(entry) / lockFile);
}

void RunStore::write(const RunRecord& run) const {
    writeStoredJson(folderOf(run.id) / recordFile, toJson(run));
}

void RunStore::rename(const std::string& id, const std::string& name) const {
    const Path file = folderOf(id) / nameFile;
    withErrorContext(file.string(), [&] { replaceFile(file, {name, "\n"}); });
}

void RunStore::remove(const std::string& id) const {
    const std::optional<FileLock> held = lock(id);
    if (!held)
        fail("run {} is training, so it cannot be deleted", id);
    // Without its record, what an interruption leaves of a run is ignored.
    std::error_code failure;
    std::filesystem::remove(folderOf(id) / recordFile, failure);
    if (failure)
        fail("{}: cannot delete it: {}", folderOf(id).string(), failure.message());
    std::filesystem::remove_all(folderOf(id), failure);
}

Model RunStore::modelOf(const RunRecord& run, RunWeights weights) const {
    if (run.steps == 0 && weights != RunWeights::First)
        fail("run {} has not trained", run.title());
    Model model = loadModel(modelFileOf(run.id), builtinOperators());
    if (weights == RunWeights::First)
        return model;
    const Path file = weights == RunWeights::Best && run.bestEpoch > 0 ? bestFileOf(run.id, run.bestEpoch)
                                                                       : lastFileOf(run.id);
    const Checkpoint checkpoint = readCheckpoint(file);
    TrainingState state;
    withErrorContext(file.string(),
                     [&] { restoreTensors(state, checkpoint.tensors, withMasterWeights(model.graph)); });
    applyTrainedWeights(model.graph, state);
    return model;
}

std::vector<double> RunStore::lossesOf(const RunRecord& run) const {
    return run.steps > 0 ? readLosses(lastFileOf(run.id)) : std::vector<double>();
}

const RunRecord& runNamed(const std::vector<RunRecord>& runs, const std::string& name) {
    std::vector<const RunRecord*> found;
    for (const RunRecord& run : runs) {
        if (!name.empty() && (run.name == name || run.id.starts_with(name)))
            found.push_back(&run);
    }
    if (found.empty())
        fail("no run has the name or the id '{}'", name);
    if (found.size() > 1)
        fail("'{}' could be {} or {}", name, found[0]->id, found[1]->id);
    return *found[0];
}

} // namespace ty
