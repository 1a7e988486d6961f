#pragma once

#include "app/commands/study_commands.h"
#include "engine/shrink/jobs.h"

namespace ty::app {

struct PruneArguments : StudyArguments {
    Path target;
    std::vector<Cut> cuts; ///< Without any, the command lists what can go.
};

struct ShrinkArguments {
    Path target;
    Path report;
    ShrinkJob job; ///< shrink() fills in the job's model and data.
};

void prune(const ModelArguments& model, const DataSource& data, const PruneArguments& arguments);

/// Returns the exit status.
int shrink(const ModelArguments& model, const DataSource& data, const ShrinkArguments& arguments);

} // namespace ty::app
