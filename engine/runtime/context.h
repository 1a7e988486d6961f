#pragma once

#include "engine/runtime/plan_cache.h"
#include "engine/runtime/plan_memory.h"
#include "engine/runtime/run_observer.h"
#include "engine/runtime/step_table.h"

namespace ty {

class LoopRunner;

/// The plans that a context has bound so far.
struct Bindings {
    std::int64_t count = 0;
    std::int64_t totalNs = 0;
};

/// Gives memory for a result, aligned as AlignedBytes is, or null to leave the result in the arena.
using OutputAllocator = std::function<std::byte*(std::size_t bytes)>;

/// One thread's way to run a program: its arena, its plans, and its bindings to the caller's memory. A run
/// binds a plan for each section whose sizes are new. Otherwise it allocates nothing, except inside oneDNN,
/// for new strings, and for results whose shapes only a run tells.
class Context {
public:
    /// What a context shares with the contexts of its Loops' bodies.
    struct Shared {
        explicit Shared(std::size_t cacheBytes) : plans(cacheBytes) {}

        PlanCache plans;
        StepTable steps;
        AlignedBytes scratchpad; ///< As large as any step's request.
        Bindings bindings;
        std::int64_t compilations = 0; ///< How often a run needed another program for a Loop's body.
        std::int64_t contexts = 0;
        RunObserver* observer = nullptr;       ///< The observer of the run in progress, if any.
        std::map<NodeId, Tensor> innerOutputs; ///< The last value of each Output inside a Loop, in this run.
    };

    explicit Context(std::shared_ptr<const Program> program,
                     std::size_t cacheBytes = PlanCache::defaultLimitBytes);
    /// For the body of a Loop that runs in `outer`.
    Context(std::shared_ptr<const Program> program, Context& outer);
    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;
    ~Context();

    /// Gives the context the only copy of the program's weights. If the inputs' sizes are fixed, it frees
    /// each weight as soon as it is packed.
    void adoptWeights(std::vector<Program::StoredWeight> weights) { ownWeights_ = std::move(weights); }

    /// The value is read in place, and must stay valid until run() returns. An Input that was removed as
    /// unused is ignored.
    void setInput(NodeId input, ValueRef value);
    bool acceptsInputs() const { return !program_->inputTypes().findMisfit(values_); }

    /// Runs write the output to this memory, which must be large enough. An empty span gives it back to the
    /// arena.
    void setOutputMemory(NodeId output, std::span<std::byte> memory);

    /// Each run asks it for the memory of each output that a step writes whole, unless that has been given.
    void setOutputAllocator(OutputAllocator allocator) { allocator_ = std::move(allocator); }

    /// Binds the first stage for the inputs' types, so that its steps are listed and its weights packed
    /// before any run. Each branch is bound for an even share of the rows.
    void prepare();

    /// Appends to `trace`, if there is one.
    void run(RunTrace* trace);

    /// An output of the latest run, valid until the next. Throws Error, naming the Switch, if it is dead.
    ValueRef output(NodeId output) const;
    /// Null if the output was dead in the latest run.
    ValueRef findOutput(NodeId output) const;

    /// The branches that the latest run took. They are read afterwards, so they add nothing to its time.
    Route route() const;

    /// Where the latest run sent its rows, outside any Loop. The batch is measured in `units`, such as its
    /// samples.
    std::vector<RoutedRows> routedRows(std::int64_t units) const;

    /// The steps of every section bound so far, including Loop bodies.
    const std::vector<StepInfo>& steps() const { return shared_.steps.rows(); }
    /// The same list, in which the steps of the latest run are described at that run's sizes.
    std::vector<StepInfo> stepsOfLatestRun() const;

    PlanMemory memory() const;
    const Program& program() const { return *program_; }
    Shared& shared() const { return shared_; }

private:
    friend class PlanBuilder;

    struct SectionState {
        PlanKey key;
        std::shared_ptr<Plan> plan; ///< The latest, which lives on here even if the cache drops it.
        AlignedBytes arena;         ///< As large as any of its plans has needed.
        bool isEntered = false;     ///< The run in progress, or else the latest, has used `plan`.
    };

    struct OutputMemory {
        NodeId output{};
        std::optional<std::size_t> crossing; ///< Empty for an Output inside a Loop.
        std::span<std::byte> memory;
    };

    bool holds(const Flags& needs) const;
    void beginRun();
    bool hasRows(const Section& section) const;
    Plan& planFor(std::size_t section);
    std::shared_ptr<Plan> bind(std::size_t section);
    void listSteps(Plan& plan, Plan::Part& part);
    void placeBuffers(Plan& plan, std::byte* arena) const;
    void runSegment(Segment segment);
    void runSteps(std::span<const Plan::Step> steps);
    void traceBranches(const Plan::Step& step);
    void publish(const Plan& plan, const Plan::Export& exported);
    std::vector<const Plan::Step*> switchesThatRan() const;
    void copyToOutputMemory();
    void describeLatestPlans(std::vector<StepInfo>& steps) const;

    std::shared_ptr<const Program> program_;
    std::unique_ptr<Shared> ownShared_; ///< Null in a Loop's body.
    Shared& shared_;
    std::int64_t id_ = shared_.contexts++;
    std::vector<Program::StoredWeight> ownWeights_;
    std::map<NodeId, std::unique_ptr<LoopRunner>> loops_;
    std::vector<SectionState> sections_{program_->sections().size()};
    PlanKey key_;
    std::vector<OutputMemory> outputMemory_;
    OutputAllocator allocator_;

    // The state of a run. The lists after the row counts are by crossing.
    std::vector<std::uint8_t> flags_ = std::vector<std::uint8_t>(program_->flagCount());
    std::vector<std::int64_t> rowCounts_ = std::vector<std::int64_t>(program_->rowCounts().size());
    std::vector<ValueRef> values_{program_->crossingCount()};
    std::vector<std::optional<StepSource>> writers_{program_->crossingCount()};
    std::vector<std::optional<Tensor>> openResults_{program_->crossingCount()};

    RunTrace* trace_ = nullptr;
};

} // namespace ty
