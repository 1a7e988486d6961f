#include "app/commands/shrink_options.h"

#include <algorithm>
#include <cmath>

namespace ty::app {
namespace {

CLI::Option* addResultOptions(CLI::App& command, Path& target, Path& report) {
    command.remove_option(command.get_option("--precision"));
    command.add_option("--json", report, "Writes all the figures")->type_name("FILE");
    return command.add_option("-o,--output", target, "The .onnx or .tyard file to write")->type_name("OUT");
}

} // namespace

void addPruneOptions(CLI::App& command, PruneArguments& arguments) {
    const auto addSized = [&](const std::string& flag, CutKind kind, const std::string& form,
                              const std::string& help) {
        addPairOption(command, flag, form, help,
                      [=, &arguments](const std::string& node, const std::string& text) {
                          const std::optional<std::int64_t> amount = parseNumber<std::int64_t>(text);
                          if (!amount)
                              throw CLI::ValidationError(
                                  flag, std::format("expected {} with a whole number, got '{}'", form, text));
                          arguments.cuts.push_back({kind, node, *amount});
                      });
    };
    const auto addWhole = [&](const std::string& flag, CutKind kind, const std::string& help) {
        const auto take = [=, &arguments](const Texts& nodes) {
            for (const std::string& node : nodes)
                arguments.cuts.push_back({kind, node});
        };
        command.add_option_function<Texts>(flag, take, help)->type_name("NODE")->allow_extra_args(false);
    };
    addSized("--keep", CutKind::Channels, "NODE=CHANNELS", "Narrows a layer, and all that is coupled to it");
    addSized("--drop-head", CutKind::Head, "NODE=INDEX",
             "Removes a head from the attention that has this projection");
    addWhole("--bypass", CutKind::Block, "Bypasses the residual block that has this node");
    addWhole("--drop-layer", CutKind::Layer, "Bypasses the transformer layer that has this node");
    addSized("--rank", CutKind::LowRank, "NODE=RANK", "Replaces a layer by two factors");
    addSized("--height", CutKind::Input, "INPUT=ROWS", "Resizes pictures right after an Input");
    addResultOptions(command, arguments.target, arguments.report);
    command
        .add_option("--seconds", arguments.seconds,
                    "How long to learn from the data, 3 by default, or to look for what can go, 60")
        ->check(CLI::Range(1e-6, maxSeconds));
}

void addShrinkOptions(CLI::App& command, ShrinkArguments& arguments) {
    ShrinkJob& job = arguments.job;
    job.budget.speedup = 1;
    command.add_option("--speedup", job.budget.speedup, "How many times as fast it must be")
        ->type_name("X")
        ->check(CLI::Range(1.0, 1e3));
    command
        .add_option("--max-drop", job.budget.maxDrop,
                    "The most that it may lose, of accuracy or else of agreement; 1 by default")
        ->type_name("POINTS")
        ->check(CLI::Range(1e-3, 100.0));
    command
        .add_option_function<double>(
            "--max-size", [&](double megabytes) { job.budget.maxBytes = std::llround(megabytes * 1e6); },
            "The most that its weights may take")
        ->type_name("MB")
        ->check(CLI::Range(1e-6, 1e9));
    command.add_option("--minutes", job.minutes, "Bounds the search; 10 by default")
        ->type_name("M")
        ->check(CLI::Range(1e-3, maxSeconds / 60));
    const auto takeMeans = [&](const Texts& names) {
        for (const std::string& name : names)
            job.only.push_back(static_cast<Means>(std::ranges::find(meansNames, name) - meansNames.begin()));
    };
    command.add_option_function<Texts>("--only", takeMeans, "The means that it may use")
        ->type_name("A,B,...")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(CLI::IsMember(Texts(meansNames.begin(), meansNames.end())));
    command.add_flag_callback("--no-recover", [&] { job.recovers = false; }, "Trains no weights");
    addResultOptions(command, arguments.target, arguments.report)->required();
}

} // namespace ty::app
