#include "app/python/jobs.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace tensoryard::python {
namespace {

void bindOptions(nb::module_& module) {
    nb::class_<Data>(module, "Data")
        .def(nb::init())
        .def_rw("path", &Data::path)
        .def_rw("label", &Data::label)
        .def_rw("ignore", &Data::ignore)
        .def_rw("category", &Data::category)
        .def_rw("text_column", &Data::textColumn)
        .def_rw("encoding", &Data::encoding)
        .def_rw("test_share", &Data::testShare)
        .def_rw("seed", &Data::seed)
        .def_rw("loss", &Data::loss)
        .def_rw("class_axis", &Data::classAxis)
        .def_rw("is_temporary", &Data::isTemporary);
    nb::class_<TrainingOptions>(module, "TrainingOptions")
        .def(nb::init())
        .def_rw("epochs", &TrainingOptions::epochs)
        .def_rw("batch", &TrainingOptions::batch)
        .def_rw("steps", &TrainingOptions::steps)
        .def_rw("optimizer", &TrainingOptions::optimizer)
        .def_rw("lr", &TrainingOptions::lr)
        .def_rw("momentum", &TrainingOptions::momentum)
        .def_rw("weight_decay", &TrainingOptions::weightDecay)
        .def_rw("clip", &TrainingOptions::clip)
        .def_rw("schedule", &TrainingOptions::schedule)
        .def_rw("step_epochs", &TrainingOptions::stepEpochs)
        .def_rw("step_factor", &TrainingOptions::stepFactor)
        .def_rw("shuffle", &TrainingOptions::shuffle)
        .def_rw("reset", &TrainingOptions::reset)
        .def_rw("normalize", &TrainingOptions::normalize)
        .def_rw("fresh_norms", &TrainingOptions::freshNorms)
        .def_rw("flip", &TrainingOptions::flip)
        .def_rw("crop", &TrainingOptions::crop)
        .def_rw("freeze", &TrainingOptions::freeze)
        .def_rw("unfreeze", &TrainingOptions::unfreeze);
    nb::class_<QuantizeOptions>(module, "QuantizeOptions")
        .def(nb::init())
        .def_rw("keep", &QuantizeOptions::keep)
        .def_rw("samples", &QuantizeOptions::samples)
        .def_rw("products", &QuantizeOptions::products)
        .def_rw("weight_bits", &QuantizeOptions::weightBits)
        .def_rw("seconds", &QuantizeOptions::seconds);
    nb::class_<GenerateOptions>(module, "GenerateOptions")
        .def(nb::init())
        .def_rw("prompt", &GenerateOptions::prompt)
        .def_rw("chat", &GenerateOptions::chat)
        .def_rw("audio", &GenerateOptions::audio)
        .def_rw("language", &GenerateOptions::language)
        .def_rw("tokens", &GenerateOptions::tokens)
        .def_rw("ignore_end", &GenerateOptions::ignoreEnd)
        .def_rw("temperature", &GenerateOptions::temperature)
        .def_rw("top_k", &GenerateOptions::topK)
        .def_rw("top_p", &GenerateOptions::topP)
        .def_rw("repetition_penalty", &GenerateOptions::repetitionPenalty)
        .def_rw("seed", &GenerateOptions::seed);
}

/// Before 3.12, Python makes the object only when something asks for it.
nb::object exceptionOf(nb::python_error& error) {
    error.restore();
    PyObject* type = nullptr;
    PyObject* value = nullptr;
    PyObject* traceback = nullptr;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    if (traceback)
        PyException_SetTraceback(value, traceback);
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    return nb::steal(value);
}

/// An exception from `onStep` or a signal handler ends the training, and is returned beside the weights so
/// far.
std::pair<JobResult, nb::object> trainUntilStopped(const Model& model, const Data& data,
                                                   const TrainingOptions& options, const nb::callable& onStep,
                                                   const NoteListener& onNote) {
    nb::object stop = nb::none();
    const auto goesOn = [&](const TrainingStep& step) {
        const nb::gil_scoped_acquire gil;
        try {
            onStep(step);
        } catch (nb::python_error& error) {
            stop = exceptionOf(error);
        }
        return stop.is_none();
    };
    JobResult result = withoutGil([&] { return train(model, data, options, goesOn, onNote); });
    return {std::move(result), stop};
}

} // namespace

void bindJobs(nb::module_& module) {
    bindOptions(module);
    nb::class_<Observer>(module, "Observer").def(nb::init<std::function<void(double)>, NoteListener>());
    nb::class_<TrainingStep>(module, "TrainingStep")
        .def_ro("done", &TrainingStep::done)
        .def_ro("total", &TrainingStep::total)
        .def_ro("loss", &TrainingStep::loss);
    nb::class_<JobResult>(module, "JobResult")
        .def_ro("model", &JobResult::model)
        .def_ro("report", &JobResult::report);
    module.def("train", trainUntilStopped);
    module.def("evaluate", released(evaluate));
    module.def("quantize", released(quantize));
    module.def("compare", released(compare));
    module.def("generate", released(generate));
}

} // namespace tensoryard::python
