#pragma once

#include "engine/session/session.h"

namespace ty {

/// A model that threads run at once, each with a ModelContext. They share its programs and packed weights.
class SharedModel {
public:
    /// A program, and how the model's Inputs appear in it.
    struct Compiled {
        std::shared_ptr<const Program> program;
        std::vector<bool> isGiven; ///< By Input. One that keeps its default is a constant of the program.
        InputValues defaults;      ///< The values of Inputs that are not given, but did not become constants.
        RunConditions conditions;
    };

    SharedModel(Graph graph, const RunSettings& settings);

    const RunSettings& settings() const { return options_.settings; }
    int threads() const { return options_.settings.threads; }
    const std::vector<const Node*>& inputs() const { return inputs_; }
    const std::vector<const Node*>& outputs() const { return outputs_; }

    /// A session of its own for these inputs, which shares the packed weights.
    Session openSession(NamedInputs inputs) const;

    /// `values` are by Input, and null where a default applies. It compiles at the first call, and again only
    /// for inputs of another form. Throws Error if they do not fit the model.
    std::shared_ptr<const Compiled> compiledFor(std::span<const ValueRef> values) const;

private:
    Graph graph_;
    SessionOptions options_;
    std::vector<const Node*> inputs_;
    std::vector<const Node*> outputs_;
    mutable std::mutex mutex_;
    mutable std::list<std::shared_ptr<const Compiled>> compiled_; ///< The latest first.
};

/// One thread's way to run a SharedModel. Inputs and Outputs are numbered in the model's order.
class ModelContext {
public:
    explicit ModelContext(std::shared_ptr<const SharedModel> model);

    /// The value is read in place by every later run, unless it has to be converted to the Input's element
    /// type. A null one brings back the Input's default.
    void setInput(std::size_t index, ValueRef value) { given_.at(index) = value; }
    void setOutputMemory(std::size_t index, std::span<std::byte> memory) { outputMemory_.at(index) = memory; }

    void setOutputAllocator(OutputAllocator allocator);

    /// Compiles the model for the inputs that have been set, if it has to. Returns whether that changed the
    /// context's program, and with it the steps.
    bool prepare();
    /// Runs the program that prepare() chose. Appends to `trace`, if there is one.
    void runPrepared(RunTrace* trace);
    void run();

    const SharedModel& model() const { return *model_; }
    /// Visits the Inputs that have been given a value.
    void forEachInput(const std::function<void(const Node&, ValueRef)>& visit) const;

    /// These two need a prepared program.
    const Context& context() const { return *context_; }
    RunConditions conditions() const;

    /// Valid until the next run. Throws Error if it got no value.
    ValueRef output(std::size_t index) const;
    bool hasOutput(std::size_t index) const;

private:
    bool takeValues();

    std::shared_ptr<const SharedModel> model_;
    std::vector<ElementType> statedElements_;
    std::vector<ValueRef> given_;
    std::vector<std::optional<Tensor>> converted_;
    std::vector<ValueRef> values_;
    std::vector<std::span<std::byte>> outputMemory_;
    OutputAllocator allocator_;
    std::shared_ptr<const SharedModel::Compiled> compiled_;
    std::unique_ptr<Context> context_;
    bool hasOutputs_ = false;
};

} // namespace ty
