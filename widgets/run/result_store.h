#pragma once

#include "engine/anatomy/anatomy.h"
#include "engine/profile/history.h"
#include "engine/profile/recent_runs.h"
#include "engine/study/jobs.h"
#include "widgets/document/document.h"
#include "widgets/document/sized_model.h"
#include "widgets/run/live_results.h"
#include "widgets/run/size_range.h"
#include "widgets/run/training_results.h"

namespace ty {
struct Recording;
}

namespace ty::ui {

/// The latest result of each kind of study.
struct StudyResults {
    std::optional<Comparison> comparison;
    Sweep sweep;
    std::optional<QuantiseResult> quantisation;
};

/// A panel's own measure of the nodes.
struct NodeColouring {
    struct Shade {
        double heat = 0; ///< From 0 to 1.
        QString figure;

        bool operator==(const Shade&) const = default;
    };

    std::map<NodeId, Shade> shades;
    QString coldText; ///< The two ends of the legend.
    QString hotText;

    bool operator==(const NodeColouring&) const = default;
};

/// What a panel lays over the canvas.
struct NodeOverlay {
    std::map<NodeId, QString> marks; ///< A few words beside a node.
    NodeColouring colouring;         ///< If it has any shades, they colour the canvas instead of the times.

    bool operator==(const NodeOverlay&) const = default;
};

/// Everything that jobs have found out about the document. The clients of the workers write here, and the
/// views observe it.
class ResultStore : public QObject {
    Q_OBJECT

public:
    explicit ResultStore(const Document& document);

    // The live run, a recording, or the steps of a training.

    const LiveResults& live() const { return live_; }
    const LatencyHistory& history() const { return history_; }
    /// The roofline ceilings of the machine that ran the plan. They are measured soon after the first runs.
    const std::optional<Ceilings>& ceilings() const { return ceilings_; }
    std::vector<Diagnostic> problems() const {
        return live_.problems(document_.graph(), document_.analysis());
    }
    /// Whether some nodes are left out of the plan, because they or their inputs have errors.
    bool runsOnlyInPart() const;

    /// The open dimensions of the data's sample that is shown. They and variedDims() last through edits.
    const DimSizes& sampleDims() const { return sampleDims_; }
    /// The dimensions in which the data's samples differ.
    const Texts& variedDims() const { return variedDims_; }

    /// While there is a range, the profile and the timings cover only runs of those sizes. It lasts through
    /// edits, until the data changes.
    const std::optional<SizeRange>& sizeRange() const { return sizeRange_; }
    /// A range that no sample is in counts as none.
    void setSizeRange(const std::optional<SizeRange>& range);
    /// True for every sample while there is no range.
    bool isInSizeRange(std::int64_t sample) const;
    /// False for a recording, which keeps no single runs.
    bool canFilterBySize() const { return recorder_ && live_.plan && live_.plan->sizes.areMixed(); }

    /// These are found when they are first asked for after an edit, so views ask only once there is a plan.
    const Anatomy& anatomy() const;
    const NodeRoles& roles() const;

    /// The model at the sizes of the sample that is shown.
    const SizedModel& sized() const;
    /// The value's type, with symbolic dimensions where shape inference can follow them, and otherwise at the
    /// run's sizes. Null if it is unknown.
    const ValueFacts* factsOf(Value value) const;
    /// The value's sizes for the sample that is shown. Empty if only a run could tell them.
    std::optional<Shape> presentShapeOf(Value value) const;

    /// Clears the current plan's results, but keeps the history and the ceilings. The signals are queued, so
    /// that views first hear of the edit that caused this.
    void clearLive(const LiveSettings& settings);
    void clearHistory();
    void markEdit(const std::string& title) { history_.markEdit(title); }
    void setError(const std::string& error, std::optional<NodeId> blamed = std::nullopt);
    void setPlan(const PlanFacts& plan);
    void setCeilings(const std::optional<Ceilings>& ceilings) { ceilings_ = ceilings; }
    void addSamples(const Samples& samples);
    void countDisturbed(const Samples& samples) { live_.disturbedRuns += samples.size(); }
    void setCapture(const Capture& capture);
    void setWatchResults(const std::vector<WatchResult>& watchResults);
    /// Replaces the live results, the history and the ceilings with a recording's, whose model must be the
    /// document's.
    void adopt(const Recording& recording);
    /// Works out the statistics of the samples so far, and tells the views.
    void publish();

    // Training and studies.

    const TrainingResults& training() const { return training_; }
    void updateTraining(const std::function<void(TrainingResults&)>& change);

    const StudyResults& studies() const { return studies_; }
    void setComparison(std::optional<Comparison> comparison);
    void setSweep(Sweep sweep);
    void setQuantisation(std::optional<QuantiseResult> quantisation);

    // The canvas shows one overlay: that of the panel that last set one.

    const NodeOverlay& overlay() const { return overlay_; }
    void setOverlay(const QObject* owner, NodeOverlay overlay);
    /// Removes this owner's overlay. It does nothing if another panel's overlay is shown.
    void withdrawOverlay(const QObject* owner);

signals:
    /// About five times a second while running, and at once after any other change.
    void updated();
    /// The capture has been replaced or cleared. updated() follows.
    void captured();
    /// The sample that is shown has other sizes than the one before.
    void sampleResized();
    void trainingUpdated();
    void comparisonChanged();
    void sweepChanged();
    void quantisationChanged();
    void overlayChanged();

private:
    DimSizes presentDims() const;
    SymbolValues& symbols() const;
    void forgetSizes();
    void restartFilter();
    void addToFiltered(const Samples& samples);
    void updateProfile();
    void followSample(const SampleFacts& sample);

    const Document& document_;

    LiveResults live_;
    std::optional<Recorder> recorder_; ///< Empty while the profile is a recording's.
    SharedSteps steps_;
    LatencyHistory history_;
    std::optional<Ceilings> ceilings_;
    LiveSettings settings_;
    DimSizes sampleDims_;
    Texts variedDims_;

    std::optional<SizeRange> sizeRange_;
    std::vector<bool> isSetInRange_; ///< For each of the plan's sets of sizes.
    RecentRuns recentRuns_;          ///< Kept only for mixed sizes, so that a new range has figures at once.
    std::optional<Recorder> filtered_;

    mutable SizedModel sized_; ///< Brought up to date when it is asked for.
    mutable bool isSizedStale_ = true;
    mutable std::optional<SymbolValues> symbols_; ///< Likewise.

    mutable std::optional<Anatomy> anatomy_;
    mutable std::optional<NodeRoles> roles_;

    TrainingResults training_;
    StudyResults studies_;
    NodeOverlay overlay_;
    const QObject* overlayOwner_ = nullptr;
};

} // namespace ty::ui
