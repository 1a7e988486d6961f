#include "app/commands/experiment_commands.h"
#include "app/commands/host_jobs.h"
#include "app/commands/terminal.h"

#include <nlohmann/json.hpp>

namespace ty::app {

void trainOnHost(const ModelArguments& model, const DataSource& data, const TrainArguments& arguments) {
    requireWritableResults(arguments.target, arguments.report);
    const std::string revision = revisionOf(arguments.target);
    const RunStore store = storeFor(model.model, arguments.target, arguments.runsFolder);
    TrainJob job{openModel(model), dataForJob(model, data), arguments.settings, arguments.start,
                 arguments.frozen, arguments.unfrozen,      store.folder()};
    applyShapes(job.model.graph, model.choices);
    job.settings.run = model.settings;
    job.settings.seed = data.choices.seed;
    job.settings.teacher = dataForJob(model, {arguments.settings.teacher}).path;
    job.run = idOfJob(job);
    const auto kept = resultIn<KeptResult>(awaitJobOnHost(model, job));

    const RunRecord run = store.read(job.run);
    printRuns({run});
    if (!arguments.report.empty())
        writeReport(arguments.report, parseJson(kept.report));
    if (revisionOf(arguments.target) != revision)
        fail("{}: it changed during training, so it is left as it is; the trained model is run {} in {}",
             arguments.target.string(), run.id, store.folder().string());
    printNotices("warning", saveModel(arguments.target, store.modelOf(run, RunWeights::Last)));
}

} // namespace ty::app
