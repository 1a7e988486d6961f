#pragma once

#include "engine/debug/capture.h"

#include <QObject>

namespace ty::ui {

struct SampleFilter {
    enum class Kind : std::uint8_t { All, Pinned, Mistakes, Slowest, Label, Branch };

    Kind kind = Kind::All;
    std::string label;
    NodeId node{}; ///< A Switch, with one of its ports.
    int port = 0;

    auto operator<=>(const SampleFilter&) const = default;
};

/// What is known of the live run's samples from a data set, and which of them the user wants to go through.
/// A sample goes by the number of its run.
class SampleList : public QObject {
    Q_OBJECT

public:
    std::int64_t count() const { return std::ssize(numbers_); }

    /// The samples that pass the filter. Those whose outcomes are still to come pass only All and Pinned.
    const std::vector<std::int64_t>& order() const { return order_; }

    const SampleFilter& filter() const { return filter_; }
    void setFilter(const SampleFilter& filter);

    /// The filters that the outcomes so far allow, each with its number of samples.
    std::map<SampleFilter, std::int64_t> filters() const;

    /// Pins go by a sample's place in the data, so they last until the data changes.
    bool isPinned(std::int64_t sample) const {
        return sample < count() && pinned_.contains(numbers_[sample]);
    }
    void setPinned(std::int64_t sample, bool isPinned);

    /// These are null until the worker has sent them.
    const SampleCard* cardOf(std::int64_t sample) const;
    const SampleOutcome* outcomeOf(std::int64_t sample) const;

    /// The samples in view. Unless the list is shown, the worker spends nothing on cards or outcomes.
    void setInView(std::vector<std::int64_t> samples, bool isShown);

    // For the live run.

    std::vector<std::int64_t> missingCards() const;
    std::optional<std::int64_t> nextOutcome() const;
    void setSamples(const std::vector<std::int64_t>& numbers);
    void add(const std::vector<SampleCard>& cards, const std::vector<SampleOutcome>& outcomes);

    /// After an edit. The cards stay until new ones replace them.
    void forgetResults();
    void forgetData();

signals:
    void changed();
    void wanted();

private:
    bool passes(std::int64_t sample, const SampleFilter& filter) const;
    void sort();

    std::vector<std::int64_t> numbers_;
    std::set<std::int64_t> pinned_;
    std::vector<SampleOutcome> outcomes_;
    std::map<std::int64_t, SampleCard> cards_;
    std::set<std::int64_t> freshCards_;
    std::vector<std::int64_t> inView_;
    bool isShown_ = false;
    SampleFilter filter_;
    std::vector<std::int64_t> order_;
};

} // namespace ty::ui
