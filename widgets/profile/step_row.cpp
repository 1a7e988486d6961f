#include "widgets/profile/step_row.h"

#include "engine/core/text.h"
#include "engine/report/profile_csv.h"
#include "widgets/profile/step_details.h"

namespace ty::ui {
namespace {

/// The steps' texts in order, without empty strings and duplicates.
QStringList distinctTexts(const std::vector<const StepInfo*>& steps,
                          const std::function<std::string(const StepInfo&)>& textOf) {
    QStringList texts;
    for (const StepInfo* step : steps)
        texts << toQt(textOf(*step));
    texts.removeAll("");
    texts.removeDuplicates();
    return texts;
}

QString listOrCount(const QStringList& texts, std::string_view noun) {
    return texts.size() > 2 ? toQt(formatCount(texts.size(), noun)) : texts.join("; ");
}

} // namespace

StepRow::StepRow(StepGroup group, const Profile& profile, bool isSum)
    : group_(std::move(group)), isSum_(isSum) {
    std::vector<const StepInfo*> steps;
    QStringList names;
    searched_ = toQt(group_.title);
    for (const std::size_t index : group_.steps) {
        const StepInfo& step = *steps.emplace_back(&profile.steps.at(index).info);
        std::ranges::transform(step.nodeNames, std::back_inserter(names), toQt);
        searched_ += toQt(" " + step.kind + " " + step.impl + (step.isReference() ? " reference" : "") +
                          (step.isBackward() ? " backward" : ""));
    }
    names.removeDuplicates();
    searched_ = (searched_ + " " + names.join(' ')).toCaseFolded();

    // A group's kinds, kernels and layouts leave out its reorders, unless it has no other steps.
    isReorder_ = std::ranges::all_of(steps, &StepInfo::isReorder);
    if (!isReorder_)
        std::erase_if(steps, std::mem_fn(&StepInfo::isReorder));
    if (std::ranges::all_of(steps, &StepInfo::isPortable))
        tag_ = "portable";
    else if (std::ranges::all_of(steps, &StepInfo::isReference))
        tag_ = "reference";
    words_ = {toQt(group_.title),
              listOrCount(distinctTexts(steps, &StepInfo::kind), "kind"),
              steps.size() > 1 && names.size() > 4 ? toQt(formatCount(names.size(), "node"))
                                                   : names.join(", "),
              listOrCount(distinctTexts(steps, &StepInfo::impl), "kernel"),
              listOrCount(distinctTexts(steps, &StepInfo::element), "type"),
              listOrCount(distinctTexts(steps, layoutsOf), "layout")};
}

void StepRow::measure(const Profile& profile, const std::optional<Ceilings>& ceilings) {
    const StepProfile& first = profile.steps.at(group_.steps.front());
    const GroupTotals totals = totalsOf(group_, profile, ceilings);
    const double flops = isSum_ ? totals.flops : ownFlopsOf(first.info);
    const double durationNs = isSum_ ? totals.sumOfMediansNs : first.time.medianNs;
    numbers_ = {};
    measureCalls(profile);
    if (!isSum_ || totals.calls > 0) {
        numbers_[StepColumn::Flops] = flops;
        numbers_[StepColumn::Bytes] = isSum_ ? totals.bytes : static_cast<double>(first.info.bytes);
    }
    if (totals.calls > 0) {
        numbers_[StepColumn::Calls] = static_cast<double>(totals.calls);
        numbers_[StepColumn::Median] = durationNs;
        numbers_[StepColumn::Share] = totals.share;
        if (!isSum_)
            numbers_[StepColumn::P90] = first.time.p90Ns;
        if (flops > 0 && durationNs > 0)
            numbers_[StepColumn::Rate] = flops / durationNs;
    }
    bound_ = totals.mainBound();
    if (!bound_ || !ceilings)
        return;
    efficiency_ = rooflinePointOf(*ceilings, first).value_or(RooflinePoint()).efficiency;
    // The key sorts by bound (compute first when descending), and then by how strongly the row is bound.
    const double degree = group_.steps.size() == 1 ? efficiency_ : totals.fractionOf(*bound_);
    numbers_[StepColumn::BoundBy] = degree / (1 + degree) - static_cast<double>(*bound_);
}

/// Fills the Ran column. A group has a value there only if all its steps have the same number of calls.
void StepRow::measureCalls(const Profile& profile) {
    const Summary& first = profile.steps.at(group_.steps.front()).time;
    repeats_ = first.count > first.runs;
    const bool agree = std::ranges::all_of(
        group_.steps, [&](std::size_t step) { return profile.steps.at(step).time.count == first.count; });
    if (agree && profile.timedLatency.count > 0)
        numbers_[StepColumn::Ran] =
            static_cast<double>(first.count) / static_cast<double>(profile.timedLatency.count);
}

bool StepRow::matches(const QStringList& words) const {
    return std::ranges::all_of(
        words, [this](const QString& word) { return searched_.contains(word.toCaseFolded()); });
}

QString StepRow::boundText() const {
    if (!bound_)
        return {};
    const QString name = toQt(nameOf(*bound_));
    if (group_.steps.size() == 1)
        return name + " " + formatPercent(efficiency_);
    return "mostly " + name;
}

QString StepRow::text(StepColumn::Id column) const {
    if (column < words_.size())
        return words_.at(column);
    const std::optional<double> value = number(column);
    if (!value)
        return "–";
    switch (column) {
    case StepColumn::Ran:
        if (repeats_)
            return QString::number(*value, 'g', 4) + "×";
        return *value > 0 ? formatPercent(*value) : "never";
    case StepColumn::Calls: return toQt(formatCount(std::llround(*value)));
    case StepColumn::Share: return formatPercent(*value);
    case StepColumn::Flops: return toQt(formatQuantity(*value, "")).trimmed();
    case StepColumn::Bytes: return toQt(formatQuantity(*value, "B"));
    case StepColumn::Rate: return QString::number(*value, 'f', *value < 1 ? 2 : 1);
    case StepColumn::BoundBy: return boundText();
    default: return toQt(formatDuration(*value));
    }
}

CellTone StepRow::tone(StepColumn::Id column) const {
    if (number(StepColumn::Ran) == 0.0)
        return CellTone::Faint;
    if (column == StepColumn::Kernel && !tag_.isEmpty())
        return CellTone::Warning;
    if (column == StepColumn::Step && isReorder_)
        return CellTone::Heat;
    return column == StepColumn::Step || column == StepColumn::Median ? CellTone::Plain : CellTone::Muted;
}

QString StepRow::copiedText(StepColumn::Id column) const {
    if (!stepColumns.at(column).isNumber)
        return toQt(
            spreadsheetText((column == StepColumn::BoundBy ? boundText() : text(column)).toStdString()));
    const std::optional<double> value = number(column);
    if (!value)
        return {};
    switch (column) {
    case StepColumn::Median:
    case StepColumn::P90: return QString::number(*value / 1000, 'f', 3);
    case StepColumn::Share: return QString::number(*value * 100, 'f', 3);
    case StepColumn::Ran:
    case StepColumn::Rate: return QString::number(*value, 'f', 3);
    default: return QString::number(*value, 'f', 0);
    }
}

} // namespace ty::ui
