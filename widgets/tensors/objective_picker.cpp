#include "widgets/tensors/objective_picker.h"

#include "engine/ops/builtin.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include "widgets/document/class_names.h"

#include <QComboBox>
#include <QHBoxLayout>
#include <QLabel>
#include <QLineEdit>

namespace ty::ui {
namespace {

constexpr auto sumChoice = "sum of all";
constexpr auto largestChoice = "largest element";
constexpr std::int64_t maxListedElements = 100;

} // namespace

ObjectivePicker::ObjectivePicker(const Document& document)
    : document_(document), output_(new QComboBox), element_(new QComboBox) {
    output_->setObjectName("objective");
    output_->setAccessibleName("Output that is differentiated");
    element_->setObjectName("element");
    element_->setAccessibleName("Element that is differentiated");
    element_->setToolTip("The sum, or one element: choose it, or type its index, such as 0, 3");
    element_->setEditable(true);
    element_->setInsertPolicy(QComboBox::NoInsert);
    element_->setCompleter(nullptr);
    element_->setMaxVisibleItems(16);
    QLabel* caption = makeLabel("Gradient of", "muted");
    caption->setFont(uiFont(13));
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(0, 0, 0, 0);
    row->addWidget(caption);
    for (QComboBox* box : {output_, element_}) {
        box->setFont(uiFont(13));
        box->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        row->addWidget(box, 1);
    }

    const auto takeElement = [this] {
        if (std::exchange(elementText_, element_->currentText().trimmed()) !=
            element_->currentText().trimmed())
            emit changed();
    };
    connect(output_, &QComboBox::activated, this, &ObjectivePicker::offerElements);
    connect(element_, &QComboBox::activated, this, takeElement);
    connect(element_->lineEdit(), &QLineEdit::editingFinished, this, takeElement);
    connect(&document, &Document::changed, this, &ObjectivePicker::offerOutputs);
    offerOutputs();
}

ObjectivePicker::Offer ObjectivePicker::offerOf(const Node& output) const {
    const ValueFacts* facts = document_.analysis().factsOf(*output.wire(0));
    Offer offer{output.id,
                toQt(output.name),
                {sumChoice},
                !constantObjectiveWarning(document_.graph(), builtinOperators(), {*output.wire(0)}).empty()};
    if (!facts || facts->type.isTable())
        return offer;
    if (product(facts->type.shape) == Dim(1))
        return {output.id, offer.name + " (as a loss)"};
    offer.elements << largestChoice;
    // The first elements are those of the batch's first sample.
    const Dim& scores = facts->type.shape.back();
    const Texts* classes = scores.isKnown() ? classNamesOf(document_.graph(), output, scores.size())
                                            : attributeOf<Texts>(output, "classes");
    const std::int64_t count = classes ? std::ssize(*classes) : scores.size();
    for (std::int64_t index = 0; index < std::clamp<std::int64_t>(count, 1, maxListedElements); ++index)
        offer.elements << (index < count && classes ? toQt(std::format("{} · {}", index, (*classes)[index]))
                                                    : QString::number(index));
    return offer;
}

void ObjectivePicker::offerOutputs() {
    std::vector<Offer> offers;
    for (const Node* output : document_.graph().nodesOf(own::output)) {
        const ValueFacts* facts = output->wire(0) ? document_.analysis().factsOf(*output->wire(0)) : nullptr;
        if (output->wire(0) && (!facts || holds(facts->type, isFloat)))
            offers.push_back(offerOf(*output));
    }
    if (offers != offers_) {
        const NodeId chosen = offers_.empty() ? NodeId() : offers_[output_->currentIndex()].output;
        offers_ = std::move(offers);
        output_->clear();
        for (const Offer& offer : offers_) {
            output_->addItem(offer.name);
            if (offer.output == chosen)
                output_->setCurrentIndex(output_->count() - 1);
        }
        offerElements();
    }
}

void ObjectivePicker::offerElements() {
    const Offer offer = offers_.empty() ? Offer() : offers_[output_->currentIndex()];
    element_->clear();
    element_->addItems(offer.elements);
    element_->setVisible(!offer.elements.isEmpty());
    if (offer.hasConstantSum && element_->count() > 1)
        element_->setCurrentIndex(1); // A constant sum has a zero gradient.
    elementText_ = element_->currentText();
    emit changed();
}

Objective ObjectivePicker::objective() const {
    if (offers_.empty())
        fail("Only floats have gradients. Wire an Output to the floats that you want to differentiate.");
    Objective objective{*document_.graph().node(offers_[output_->currentIndex()].output).wire(0)};
    if (elementText_ == largestChoice)
        objective.takesLargest = true;
    else if (!elementText_.isEmpty() && !QString(sumChoice).startsWith(elementText_, Qt::CaseInsensitive))
        objective.element = std::get<Integers>(
            parseAttribute(elementText_.section(" · ", 0, 0).toStdString(), AttributeKind::IntegerList));
    return objective;
}

} // namespace ty::ui
