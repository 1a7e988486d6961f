#include "widgets/profile/step_details.h"

#include "engine/core/text.h"
#include "widgets/common/plain_text.h"

#include <QStringList>

namespace ty::ui {
namespace {

constexpr auto unmeasuredCeilings = "Its bound is shown once this machine's ceilings are measured";

QString joinFacts(Texts facts) {
    std::erase(facts, "");
    return toQt(join(facts, " · "));
}

std::string describeWork(double flops, double bytes, double durationNs) {
    const std::string moved = formatQuantity(bytes, "B");
    if (durationNs <= 0)
        return flops > 0 ? formatQuantity(flops, "FLOP") + " · " + moved : moved;
    if (flops <= 0)
        return std::format("{} · {}", moved, formatQuantity(bytes / durationNs * 1e9, "B/s"));
    return std::format("{} · {} · {}", formatQuantity(flops, "FLOP"), moved,
                       formatQuantity(flops / durationNs * 1e9, "FLOP/s"));
}

Texts kernelFactsOf(const StepInfo& step) {
    return {step.kind, step.impl, step.element, layoutsOf(step),
            step.condition.empty() ? "" : "runs if " + step.condition};
}

QString warningOf(const StepInfo& step) {
    if (step.isPortable())
        return "It runs on a portable kernel, not on oneDNN.";
    if (step.isReference())
        return "oneDNN has only its slow reference kernel for this.";
    if (step.impl.find("_fip:") != std::string::npos)
        return "Additions replace some of its products, so " + formatPercent(executedFractionOf(step)) +
               " of these FLOPs count against the ceiling.";
    if (executedFractionOf(step) < 1 && !step.impl.starts_with("own:winograd"))
        return "It runs in low precision, so " + formatPercent(executedFractionOf(step)) +
               " of these FLOPs count against the f32 ceiling.";
    if (executedFractionOf(step) < 1)
        return "Winograd does " + formatPercent(executedFractionOf(step)) +
               " of these FLOPs; only those count against the ceiling.";
    return step.isReorder() ? "It computes nothing: it only changes a layout." : "";
}

QString describeBounds(const GroupTotals& totals) {
    QStringList parts;
    for (const Bound bound : {Bound::Compute, Bound::Memory, Bound::Neither}) {
        if (totals.fractionOf(bound) > 0)
            parts << formatPercent(totals.fractionOf(bound)) + " by " + toQt(nameOf(bound));
    }
    return parts.empty() ? "Its steps move no bytes, so no ceiling applies"
                         : "Its time is bound " + parts.join(", ");
}

} // namespace

QString StepDetails::whole() const {
    QStringList lines{title, share, verdict, work, kernel, warning};
    lines.removeAll("");
    return lines.join('\n');
}

StepDetails detailsOf(const StepProfile& step, const std::optional<Ceilings>& ceilings) {
    const auto& [info, time, share] = step;
    StepDetails account{.title = toQt(info.title()), .warning = warningOf(info)};
    account.kernel = joinFacts(kernelFactsOf(info));
    const std::string work = describeWork(ownFlopsOf(info), static_cast<double>(info.bytes), time.medianNs);
    if (time.count == 0) {
        account.verdict = "No timed run has called it";
        account.work = toQt(work);
        return account;
    }
    account.share = formatPercent(share) + " of the time";
    account.work =
        joinFacts({"median " + formatDuration(time.medianNs), "p90 " + formatDuration(time.p90Ns), work,
                   time.count > time.runs ? std::format("{:.4g} calls a run", time.callsPerRun())
                                          : formatCount(time.count, "call")});
    if (!ceilings) {
        account.verdict = unmeasuredCeilings;
    } else if (const std::optional<RooflinePoint> point = rooflinePointOf(*ceilings, step)) {
        account.verdict = toQt(describe(*ceilings, *point));
        account.bound = point->bound;
    } else {
        account.verdict = "It moves no bytes that are counted, so no ceiling applies";
    }
    return account;
}

StepDetails detailsOf(const StepGroup& group, const Profile& profile,
                      const std::optional<Ceilings>& ceilings) {
    if (group.steps.size() == 1)
        return detailsOf(profile.steps.at(group.steps.front()), ceilings);
    const auto counted = [&](bool (StepInfo::*is)() const, std::string_view noun) {
        const auto count = std::ranges::count_if(
            group.steps, [&](std::size_t step) { return (profile.steps.at(step).info.*is)(); });
        return count > 0 ? formatCount(count, noun) : "";
    };
    StepDetails account{.title = toQt(group.title), .verdict = "No timed run has called its steps"};
    account.kernel = joinFacts(
        {formatCount(std::ssize(group.steps),
                     group.phase == "forward" ? "step" : std::format("{} step", group.phase)),
         counted(&StepInfo::isReorder, "reorder"), counted(&StepInfo::isPortable, "portable kernel"),
         counted(&StepInfo::isReference, "reference kernel")});
    const GroupTotals totals = totalsOf(group, profile, ceilings);
    if (totals.calls == 0)
        return account;
    account.share = formatPercent(totals.share) + " of the time";
    account.verdict = ceilings ? describeBounds(totals) : unmeasuredCeilings;
    account.bound = totals.mainBound();
    account.work = joinFacts({"sum of medians " + formatDuration(totals.sumOfMediansNs),
                              describeWork(totals.flops, totals.bytes, totals.sumOfMediansNs)});
    return account;
}

QString describeKernelAtSample(const StepInfo& step) {
    Texts facts = kernelFactsOf(step);
    if (!step.results.empty())
        facts.push_back("now " + step.results.front().type);
    return joinFacts(facts);
}

std::string layoutsOf(const StepInfo& step) {
    Texts read;
    for (const std::string& layout : step.readLayouts) {
        // A vector, such as a bias, has only one possible layout, so it is left out.
        if (layout.size() > 1 && std::ranges::count(read, layout) == 0)
            read.push_back(layout);
    }
    if (step.isReorder() || read.empty() || read == Texts{step.layouts})
        return step.layouts;
    return join(read, ", ") + (step.layouts.empty() ? "" : " to " + step.layouts);
}

} // namespace ty::ui
