#include "widgets/tensors/tensor_panel.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/small_controls.h"
#include "widgets/common/theme.h"
#include "widgets/tensors/objective_picker.h"
#include "widgets/tensors/tensor_viewer.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QToolButton>

namespace ty::ui {

TensorPanel::TensorPanel(Document& document, LiveRun& live)
    : document_(document),
      live_(live),
      title_(makeSmallLabel("tensorTitle", "")),
      chooser_(new QComboBox),
      picker_(new ObjectivePicker(document)),
      lossCaption_(makeSmallLabel("lossCaption")),
      buttons_(new QWidget),
      pin_(makeSmallButton("Pin", "Keep this tensor in view, whatever is selected")),
      save_(makeSmallButton("Save…",
                            "Save all of this tensor as .npy, .pb, .safetensors or CSV, or a sound as WAV")) {
    auto* heading = new QWidget;
    auto* row = new QHBoxLayout(heading);
    row->setContentsMargins(0, 0, 0, 0);
    row->addWidget(title_);
    row->addWidget(chooser_);
    heading->setFixedHeight(24);
    viewer_ = new TensorViewer(document, live, TensorViewer::Form::Panel, heading);
    arrange();

    connect(&document, &Document::selectionChanged, this, &TensorPanel::followSelection);
    connect(&document, &Document::changed, this, &TensorPanel::followSelection);
    connect(picker_, &ObjectivePicker::changed, this, &TensorPanel::followSelection);
    connect(chooser_, &QComboBox::activated, this, [this](int position) {
        wantedRole_ = choices_.at(position).role;
        showChosen();
    });
    connect(save_, &QToolButton::clicked, this, &TensorPanel::requestSave);
    connect(pin_, &QToolButton::clicked, this, [this](bool pinned) {
        if (const std::optional<TensorRef>& tensorRef = viewer_->tensorRef())
            live_.pins().setPinned(*tensorRef, pinned);
    });
    connect(&live.pins(), &Pins::changed, this, &TensorPanel::showPin);
    connect(&live, &LiveRun::settingsChanged, this, &TensorPanel::showChosen);
    followSelection();
}

void TensorPanel::arrange() {
    title_->setFont(uiFont(13, QFont::Medium));
    chooser_->setObjectName("tensorChooser");
    chooser_->setAccessibleName("Tensor shown");
    chooser_->setFont(uiFont(13, QFont::Medium));
    chooser_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    chooser_->setMinimumWidth(90);
    pin_->setObjectName("pinTensor");
    pin_->setCheckable(true);
    pin_->setMinimumWidth(52);
    save_->setObjectName("saveTensor");

    auto* row = new QHBoxLayout(buttons_);
    row->setContentsMargins(0, 6, 14, 0);
    row->setSpacing(4);
    row->addWidget(pin_);
    row->addWidget(save_);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(14, 8, 14, 8);
    column->setSpacing(6);
    column->addWidget(picker_);
    lossCaption_->setText("Gradient of the training loss, on the first batch");
    column->addWidget(lossCaption_);
    column->addWidget(viewer_, 1);
}

const TensorChoice* TensorPanel::chosen() const {
    return chooser_->currentIndex() < 0 ? nullptr : &choices_.at(chooser_->currentIndex());
}

/// The index of the next choice with this role after `after`, wrapping round, or −1 if there is none.
int TensorPanel::firstChoiceOf(TensorRole role, int after) const {
    const auto count = static_cast<int>(choices_.size());
    for (int step = 1; step <= count; ++step) {
        if (choices_[(after + step) % count].role == role)
            return (after + step) % count;
    }
    return -1;
}

void TensorPanel::showTab(int tab) {
    const bool showedGradient = std::exchange(showsGradient_, tab == gradientTab);
    if (!showsGradient_) {
        wantedRole_ = static_cast<TensorRole>(tab);
        if (!chosen() || chosen()->role != wantedRole_)
            chooser_->setCurrentIndex(firstChoiceOf(wantedRole_));
        else if (!showedGradient)
            chooser_->setCurrentIndex(firstChoiceOf(wantedRole_, chooser_->currentIndex()));
    } else if (!chosen() && !choices_.empty()) {
        chooser_->setCurrentIndex(0);
    }
    showChosen();
}

void TensorPanel::followSelection() {
    std::vector<TensorChoice> choices = choicesForSelection(document_);
    const bool isSameSelection = std::exchange(selection_, document_.selection()) == document_.selection();
    if (choices != choices_) {
        const Source before = isSameSelection && chosen() ? chosen()->source : Source();
        choices_ = std::move(choices);
        chooser_->clear();
        for (const TensorChoice& choice : choices_)
            chooser_->addItem(choice.label);
        const auto kept = std::ranges::find(choices_, before, &TensorChoice::source);
        chooser_->setCurrentIndex(kept != choices_.end() ? static_cast<int>(kept - choices_.begin())
                                                         : std::max(firstChoiceOf(wantedRole_), 0));
    }
    showChosen();
}

void TensorPanel::showChosen() {
    const TensorChoice* choice = chosen();
    const bool offersChoice = choice && choices_.size() > 1;
    picker_->setVisible(showsGradient_ && !live_.followsTraining());
    lossCaption_->setVisible(showsGradient_ && live_.followsTraining());
    chooser_->setVisible(offersChoice);
    chooser_->setToolTip(plainToolTip(chooser_->currentText()));
    title_->setVisible(!offersChoice);
    title_->setText(chooser_->currentText());
    try {
        if (choice)
            viewer_->setTensorRef(TensorRef{
                choice->source, showsGradient_ ? std::optional(picker_->objective()) : std::nullopt});
        else
            viewer_->setTensorRef(std::nullopt, whyNothing());
    } catch (const Error& error) {
        viewer_->setTensorRef(std::nullopt, toQt(error.what()));
    }
    save_->setVisible(viewer_->tensorRef().has_value());
    showPin();
    emit tabChanged(showsGradient_ ? gradientTab : static_cast<int>(choice ? choice->role : wantedRole_));
}

QString TensorPanel::whyNothing() const {
    if (showsGradient_)
        return "Click a node or a wire to see the gradient there.";
    if (choices_.empty())
        return wantedRole_ == TensorRole::Output ? "Click a node or a wire to see its tensor."
                                                 : "Click a node to see its tensors.";
    if (selection_.wire)
        return "A wire has only the tensor that Output shows. Click a node to see its inputs and weights.";
    switch (wantedRole_) {
    case TensorRole::Weight: return "This node has no weights. Click a layer, such as a convolution.";
    case TensorRole::Input: return "No wire leads into this node. Output shows what it gives.";
    default: return "This node gives no tensor.";
    }
}

void TensorPanel::showPin() {
    const std::optional<TensorRef>& tensorRef = viewer_->tensorRef();
    pin_->setVisible(tensorRef.has_value());
    pin_->setChecked(tensorRef && live_.pins().contains(*tensorRef));
    pin_->setText(pin_->isChecked() ? "Unpin" : "Pin");
}

void TensorPanel::requestSave() {
    const std::optional<TensorRef>& tensorRef = viewer_->tensorRef();
    if (!tensorRef)
        return;
    const QString name = titleOf(document_, *tensorRef);
    // A weight that is shown as the document has it can be saved even when nothing runs.
    if (const Tensor* stored = storedTensorOf(document_, live_, *tensorRef)) {
        emit saveRequested(name, *stored);
        return;
    }
    live_.tensorRequests().fetch(
        {*tensorRef}, [this, name](const std::vector<std::optional<Tensor>>& tensors) {
            if (const std::optional<Tensor>& tensor = tensors.front())
                emit saveRequested(name, *tensor);
            else
                emit refused(
                    "The tensor was not saved: this sample does not give it, or the model changed first.");
        });
}

} // namespace ty::ui
