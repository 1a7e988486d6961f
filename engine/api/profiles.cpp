#include "engine/api/access.h"
#include "engine/report/profile_formats.h"
#include "engine/report/profile_json.h"
#include "engine/session/profiler.h"

namespace tensoryard {
namespace {

Names notesOf(const ty::Session& session) {
    Names notes;
    std::ranges::transform(session.feed().assumptions, std::back_inserter(notes), &ty::Assumption::sentence);
    return notes;
}

} // namespace

Profile Model::profile(const Tensors& inputs, std::int64_t runs) {
    constexpr double nsPerMs = 1e6;
    if (runs < 1)
        throw Error("a profile needs at least one run");
    return translatingErrors([&] {
        ty::Session session = impl_->open->shared->openSession(Access::of(inputs));
        const ty::ProfileReport report = ty::profileSession(session, runs, 0);
        const ty::Summary& latency = report.profile.latency;
        Profile profile{.medianMs = latency.medianNs / nsPerMs,
                        .meanMs = latency.meanNs() / nsPerMs,
                        .notes = notesOf(session),
                        .json = toJson(report)};
        for (const auto& [info, time, share] : report.profile.steps)
            profile.steps.push_back({info.title(), info.impl, time.count, time.medianNs / nsPerMs, share});
        return profile;
    });
}

Recording Model::record(const Tensors& inputs, std::int64_t runs, double seconds,
                        const NoteListener& onNote) const {
    constexpr double mostSeconds = 1e6;
    if (runs < 0 || std::isnan(seconds) || seconds < 0 || seconds > mostSeconds ||
        (runs == 0 && seconds == 0))
        throw Error("a profile needs a positive number of runs, or of seconds");
    return translatingErrors([&] {
        const OpenModel& open = *impl_->open;
        ty::Session session = open.shared->openSession(Access::of(inputs));
        tell(onNote, notesOf(session));
        ty::ProfileReport report = ty::profileSession(session, runs, seconds);
        ty::Recording recording{.model = open.model,
                                .settings = {open.shared->settings()},
                                .plan = {.assumptions = session.feed().assumptions,
                                         .sampleCount = std::ssize(session.feed().samples),
                                         .conditions = report.conditions},
                                .profile = std::move(report.profile)};
        session.inspect(0, &recording.path);
        ty::storeAsSamples(recording.model.graph, Access::of(inputs));
        return Access::wrap(std::move(recording));
    });
}

std::string Recording::json() const { return toJson(impl_->recording.report()); }

std::string Recording::html() const { return toHtmlFragment(impl_->recording); }

void Recording::save(const std::filesystem::path& path) const {
    const auto* format =
        std::ranges::find(ty::profileFormats, ty::extensionOf(path), &ty::ProfileFormat::extension);
    if (format == ty::profileFormats.end())
        throw Error(path.string() + ": a profile's name must end in .tyrec, .json, .csv or .html");
    const bool isTrace =
        format->extension == ty::traceFormat.extension && ty::extensionOf(path.stem()) == ".trace";
    translatingErrors(
        [&] { (isTrace ? ty::traceFormat : *format).save(path, impl_->recording, path.stem()); });
}

} // namespace tensoryard
