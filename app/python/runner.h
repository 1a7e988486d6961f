#pragma once

#include "app/python/arrays.h"

namespace tensoryard::python {

/// Runs a model for any number of Python threads. The GIL guards its members.
class Runner {
public:
    /// An `isExact` runner converts no numbers, as in ONNX Runtime: an array must have its input's own type,
    /// and floats of 8 bits come back as their bytes. One that `records` is for one thread at a time.
    Runner(std::shared_ptr<const Model> model, bool isExact, bool records);
    Runner(const Runner&) = delete;
    Runner& operator=(const Runner&) = delete;

    /// Returns the outputs with these `names`, or all for None. Returns None without running if an input is
    /// missing, or is neither a Tensor nor an array that can be read in place; the caller then converts.
    /// `memory` is None, or maps outputs' names to arrays that they are written to.
    nb::object run(nb::handle inputs, nb::handle names, nb::handle check, nb::handle memory);

    Recording recording() const;

private:
    /// What one call works with.
    struct Call {
        explicit Call(const Model& model);

        Context context;
        std::vector<Array> inputs;
        std::vector<std::pair<std::string, WritableArray>> boundOutputs;
        std::vector<ResultMemory> allocated;
    };

    std::unique_ptr<Call> borrowCall();
    void giveBack(std::unique_ptr<Call> call);
    bool takeInputs(Call& call, nb::handle inputs) const;
    static void bindOutputs(Call& call, nb::handle memory);
    nb::object takeOutput(Call& call, std::string_view name) const;
    nb::object runWith(Call& call, nb::handle names, nb::handle check) const;

    std::shared_ptr<const Model> model_;
    bool isExact_;
    bool records_;
    std::map<std::string, std::string, std::less<>> inputTypes_;
    std::size_t requiredInputs_ = 0;
    Names outputs_;
    std::vector<std::unique_ptr<Call>> idle_;
};

} // namespace tensoryard::python
