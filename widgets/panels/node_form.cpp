#include "widgets/panels/node_form.h"

#include "engine/core/literal.h"
#include "engine/core/text.h"
#include "engine/data/inputs/pixels.h"
#include "engine/data/inputs/preprocessing.h"
#include "engine/edit/attribute_edits.h"
#include "engine/edit/modules.h"
#include "engine/edit/repeats.h"
#include "engine/edit/shared_weights.h"
#include "engine/ir/bodies.h"
#include "engine/ops/control/interface.h"
#include "engine/ops/control/preparation.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/small_controls.h"
#include "widgets/common/text_field.h"
#include "widgets/common/theme.h"
#include "widgets/edits/data_edits.h"
#include "widgets/edits/layer_steps.h"
#include "widgets/edits/module_edits.h"
#include "widgets/edits/setting_edits.h"

#include <QCheckBox>
#include <QComboBox>
#include <QFormLayout>
#include <QLabel>
#include <QToolButton>
#include <QWheelEvent>

namespace ty::ui {
namespace {

/// Scrolling the inspector must not change whichever choice passes under the pointer.
class NoWheelComboBox : public QComboBox {
protected:
    void wheelEvent(QWheelEvent* event) override { event->ignore(); }
};

/// Whether to hide an unset attribute that does not apply to this node: for example, image preprocessing on
/// an Input that cannot hold images, `columns` on an Input of rank 3 or more, or `width` outside a module.
bool isIrrelevantSetting(const Document& document, const Node& node, const AttributeSpec& spec) {
    const Graph& graph = document.graph();
    if (node.attributes.contains(spec.name))
        return false;
    if (node.is(own::module) &&
        (spec.name == repeatCountAttribute || isRepeat(node) || isRepetition(graph, node.id)))
        return true;
    if (spec.isForSizing && !measuredAttribute(document.contextOf(node.id), spec)) {
        const bool isInModule = node.parent != topLevel && !moduleNameOf(graph.node(node.parent)).empty();
        return !node.sizesParameters || (spec.name == "width" && !isInModule);
    }
    if (spec.name == sharesWeightsAttribute)
        return instancesOf(graph, moduleNameOf(node)).size() < 2;
    return (node.is(own::input) || node.is(own::output)) && ops::isIrrelevantPreparation(node, spec.name);
}

QString capitalised(const std::string& name) {
    const QString text = toQt(name);
    return text.left(1).toUpper() + text.mid(1);
}

QToolButton* makeWideButton(const QString& text) {
    auto* button = new QToolButton;
    button->setText(text);
    button->setObjectName(text);
    button->setFont(uiFont(13));
    button->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
    return button;
}

} // namespace

NodeForm::NodeForm(Document& document, std::vector<NodeId> ids)
    : document_(document),
      ids_(std::move(ids)),
      id_(ids_.front()),
      fields_(neededFields()),
      form_(new QFormLayout(this)),
      refusal_(makeLabel({}, "error")),
      offer_(makeWideButton({})) {
    form_->setContentsMargins(0, 0, 0, 0);
    form_->setHorizontalSpacing(18);
    form_->setVerticalSpacing(4);
    form_->setFieldGrowthPolicy(QFormLayout::AllNonFixedFieldsGrow);
    refusal_->setObjectName("refusal");
    refusal_->setFont(uiFont(13));
    refusal_->setWordWrap(true);
    offer_->setObjectName("addSettings");
    connect(offer_, &QToolButton::clicked, this, [this] {
        if (const auto edit = std::exchange(offeredEdit_, nullptr))
            attempt(edit);
    });
    const Node& node = document.graph().node(id_);
    const bool isSole = ids_.size() == 1;
    if (isSole)
        addHeading();
    if (isSole && node.is(own::input))
        addDataButtons();
    if (fields_.takesText)
        addText();
    for (const int port : fields_.literalPorts)
        addLiteral(port);
    for (const ExpertSetting setting : fields_.expertSettings)
        addExpertSetting(setting);
    for (const AttributeSpec* spec : fields_.attributes) {
        if (isSole && node.is(own::input) && spec->name == "resize")
            addPreprocessing();
        addAttribute(*spec);
    }
    for (const auto& [port, name] : fields_.weights)
        addWeight(port, name);
    if (isSole && form_->rowCount() > 1 && !repetitionAround(document.graph(), id_) &&
        !counterpartsOf(document.graph(), id_).empty())
        addButton("Apply to all instances", [this] { applyToAllInstances(document_, id_); });
    if (isSole && node.hasBody())
        addButton("Go inside", [this] { goInside(document_, id_); });
    if (isSole && node.is(own::module) && !isRepeat(node) && !isRepetition(document.graph(), id_))
        addButton("Add an instance", [this] { addInstanceOfSelection(document_); });
    form_->addRow(refusal_);
    form_->addRow(offer_);
    refresh();
}

bool NodeForm::allHave(const AttributeSpec& spec) const {
    return std::ranges::all_of(ids_, [&](NodeId id) {
        const Operator* definition = document_.operatorOf(id);
        const AttributeSpec* own = definition ? definition->attribute(spec.name) : nullptr;
        return own && own->label == spec.label && own->kind == spec.kind && own->choices == spec.choices &&
               own->opsets.contains(document_.graph().node(id).opset);
    });
}

bool NodeForm::differ(const AttributeSpec& spec) const {
    const std::optional<Attribute> first = effectiveAttribute(document_, id_, spec);
    return std::ranges::any_of(ids_ | std::views::drop(1), [&](NodeId id) {
        return effectiveAttribute(document_, id, *document_.operatorOf(id)->attribute(spec.name)) != first;
    });
}

bool NodeForm::suits(const std::vector<NodeId>& ids) const {
    return ids == ids_ && neededFields() == fields_;
}

void NodeForm::refresh() {
    form_->setRowVisible(refusal_, false);
    form_->setRowVisible(offer_, false);
    for (const auto& refresher : refreshers_)
        refresher();
}

NodeForm::Fields NodeForm::neededFields() const {
    const Node& node = document_.graph().node(id_);
    const Operator* definition = document_.operatorOf(id_);
    Fields fields;
    for (int port = 0; port < node.inputCount(); ++port) {
        if (const std::string* weight = node.boundWeight(port))
            fields.weights[port] = *weight;
    }
    if (!definition)
        return fields;
    for (int port = 0; port < std::ssize(definition->inputs); ++port) {
        const InputPort& input = definition->inputs[port];
        const PortKind kind = kindOfPort(node, *definition, port);
        const bool isTyped = kind == PortKind::Operand || kind == PortKind::Position ||
                             (kind == PortKind::Setting && input.literalType != ElementType::Bool);
        if (isTyped && !node.wire(port) && input.opsets.contains(node.opset)) {
            fields.literalPorts.push_back(port);
            fields.weights.erase(port);
        }
    }
    for (const AttributeSpec& spec : definition->attributes) {
        if (!spec.label.empty() && allHave(spec) && !isIrrelevantSetting(document_, node, spec))
            fields.attributes.push_back(&spec);
    }
    fields.takesText = node.is(own::input) && ops::takesText(node);
    using enum ExpertSetting;
    for (const ExpertSetting setting : {Experts, TopK, Hidden, Units, Balance}) {
        if (expertSettingOf(document_.graph(), id_, setting))
            fields.expertSettings.push_back(setting);
    }
    return ids_.size() == 1 ? fields : Fields{.attributes = fields.attributes};
}

void NodeForm::attempt(const std::function<void()>& edit) {
    // A field commits as it loses focus, which may be after its node has gone.
    if (!isEnabled() ||
        !std::ranges::all_of(ids_, [this](NodeId id) { return document_.graph().contains(id); }))
        return;
    offeredEdit_ = nullptr;
    try {
        edit();
        if (isEnabled()) // Otherwise the edit has made the inspector drop this form.
            refresh();
    } catch (const Error& error) {
        refresh();
        showRefusal(toQt(error.what()));
    }
}

/// The message goes under the field that has the focus. Without one it goes last, because the user is then
/// clicking something, which must not move.
void NodeForm::showRefusal(const QString& message) {
    for (QWidget* widget : std::array<QWidget*, 2>{refusal_, offer_})
        delete form_->takeRow(widget).fieldItem;
    int row = -1;
    if (QWidget* field = focusWidget(); field && field->hasFocus())
        form_->getWidgetPosition(field, &row, nullptr);
    row = row < 0 ? form_->rowCount() : row + 1;
    form_->insertRow(row, refusal_);
    form_->insertRow(row + 1, offer_);
    refusal_->setText(message);
    refusal_->setMinimumHeight(0);
    refusal_->setMinimumHeight(refusal_->heightForWidth(width())); // A scroll area would cut it short.
    refusal_->show();
    offer_->show();
    form_->setRowVisible(offer_, offeredEdit_ != nullptr);
    emit refusalShown(offeredEdit_ ? static_cast<QWidget*>(offer_) : refusal_);
}

/// Empty unless all the nodes have the same one.
std::string NodeForm::expressionOf(const std::string& name) const {
    std::set<std::string> found;
    for (const NodeId id : ids_) {
        const Node& node = document_.graph().node(id);
        found.insert(node.expressions.contains(name) ? node.expressions.at(name) : "");
    }
    return found.size() == 1 ? *found.begin() : "";
}

void NodeForm::offerSettings(const std::string& text, const std::string& value,
                             const ExpressionWriter& write) {
    const SettingValues added = settingsToAddFor(document_.graph(), id_, text, value);
    if (added.empty())
        return;
    offer_->setText(toQt(
        "Add " + join(added, ", ", [](const auto& entry) { return entry.first + " = " + entry.second; })));
    offer_->setToolTip("Adds it to the model's settings, and uses it here");
    offeredEdit_ = [write, text, added] { write(text, added); };
}

QLineEdit* NodeForm::makeExpressionField(const std::string& name, const std::function<std::string()>& read,
                                         const ExpressionWriter& write) {
    return makeTextField(
        [this, name, read] { return expressionOf(name).empty() ? read() : expressionOf(name); },
        [this, read, write](const std::string& text) {
            offerSettings(text, read(), write);
            write(text, {});
        });
}

void NodeForm::addResultRow(const std::string& name, const std::function<std::string()>& read) {
    QLabel* result = makeSmallLabel(toQt(name + "Result"));
    result->setAlignment(Qt::AlignRight);
    form_->addRow(result);
    refreshers_.emplace_back([this, name, read, result] {
        // The expression is repeated, because the field may show only its start.
        const std::string expression = expressionOf(name);
        result->setText(expression.empty() ? "" : toQt(expression + " = " + read()));
        form_->setRowVisible(result, !expression.empty() && !read().empty());
    });
}

QLineEdit* NodeForm::makeTextField(const std::function<std::string()>& read,
                                   const std::function<void(const std::string&)>& write) {
    auto* field = new TextField;
    field->setMaxLength(std::numeric_limits<int>::max());
    connect(field, &QLineEdit::editingFinished, this, [this, field, write] {
        if (field->isModified())
            attempt([&] { write(field->text().trimmed().toStdString()); });
    });
    refreshers_.emplace_back([field, read] {
        field->setText(toQt(read()));
        field->setCursorPosition(0);
    });
    return field;
}

void NodeForm::addHeading() {
    QLineEdit* name =
        makeTextField([this] { return localName(document_.graph(), document_.graph().node(id_)); },
                      [this](const std::string& text) { renameNode(document_, id_, text); });
    name->setObjectName("name");
    name->setAccessibleName("Name");
    name->setProperty("heading", true);
    name->setFont(uiFont(15, QFont::Medium));
    const Operator* definition = document_.operatorOf(id_);
    QLabel* kind = makeLabel(
        isRepeat(document_.graph().node(id_)) ? "Repeat" : toQt(definition ? definition->title : "Unknown"),
        "muted");
    kind->setFont(uiFont(12));
    auto* row = new QHBoxLayout;
    row->addWidget(name, 1);
    row->addWidget(kind);
    form_->addRow(row);
}

void NodeForm::addRow(const QString& label, QWidget* field, const std::string& name,
                      const std::string& help) {
    QLabel* caption = makeLabel(label, "muted");
    caption->setMinimumWidth(70);
    field->setObjectName(toQt(name));
    field->setAccessibleName(label);
    for (QWidget* widget : std::array<QWidget*, 2>{caption, field}) {
        widget->setToolTip(plainToolTip(toQt(help)));
        widget->setFont(uiFont(13));
    }
    form_->addRow(caption, field);
}

void NodeForm::addButton(const QString& text, const std::function<void()>& edit) {
    QToolButton* button = makeWideButton(text);
    connect(button, &QToolButton::clicked, this, [this, edit] { attempt(edit); });
    form_->addRow(button);
}

void NodeForm::addDataButtons() {
    auto* row = new QHBoxLayout;
    row->setSpacing(6);
    for (const bool isFolder : {false, true}) {
        QToolButton* button = makeWideButton(isFolder ? "Folder…" : "File…");
        button->setToolTip(isFolder ? "Its images become the samples. It can also be dropped on the node."
                                    : "An image, a sound, a tensor, a tokenizer or class names. It can also "
                                      "be dropped on the node.");
        connect(button, &QToolButton::clicked, this, [this, isFolder] { emit dataWanted(id_, isFolder); });
        row->addWidget(button);
    }
    form_->addRow(row);
}

void NodeForm::addText() {
    const auto read = [this] {
        const Texts texts = typedText(document_.graph());
        return texts.empty() ? "" : texts[0];
    };
    QLineEdit* field = makeTextField(
        read, [this](const std::string& text) { typeText(document_, text.empty() ? Texts() : Texts{text}); });
    field->setPlaceholderText("Type a sentence");
    addRow("Text", field, "text", "It is tokenized, and fills all of the model's inputs.");
}

void NodeForm::addWeight(int port, const std::string& name) {
    QLineEdit* field =
        makeTextField([this, name] { return weightText(document_, name); },
                      [this, name](const std::string& text) { typeWeight(document_, name, text); });
    refreshers_.emplace_back([this, field, name] {
        field->setReadOnly(!isShortEnoughToType(document_.graph().weights().at(name).tensor));
    });
    const Operator* definition = document_.operatorOf(id_);
    const std::string role = definition ? definition->inputName(port) : std::format("input {}", port);
    addRow(capitalised(role), field, role,
           name + ". Up to 64 values can be typed here, and one number fills it. The tensor panel saves it.");
}

void NodeForm::addAttribute(const AttributeSpec& spec) {
    if (spec.isFlag) {
        addFlag(spec);
        return;
    }
    if (!spec.choices.empty()) {
        addChoice(spec);
        return;
    }
    const auto read = [this, &spec] {
        if (differ(spec))
            return std::string();
        const std::optional<Attribute> value = effectiveAttribute(document_, id_, spec);
        const auto* list = value && spec.perSpatialAxis == 1 ? std::get_if<Integers>(&*value) : nullptr;
        if (list)
            return join(*list, " × ", [](std::int64_t size) { return std::to_string(size); });
        if (value && spec.name == "samples" && ops::holdsPictureFiles(document_.graph().node(id_)))
            return formatCount(std::get<Tensor>(*value).size(), "image");
        return value ? formatAttribute(*value) : std::string();
    };
    const auto write = [this, &spec](const std::string& text, const SettingValues& added = {}) {
        typeAttribute(document_, ids_, spec, text, added);
    };
    QLineEdit* field = takesExpression(document_.graph().node(id_), spec)
                           ? makeExpressionField(spec.name, read, write)
                           : makeTextField(read, write);
    if (spec.perSpatialAxis > 0)
        field->setPlaceholderText(spec.perSpatialAxis == 1 ? "1" : "0");
    if (document_.graph().node(id_).is(own::input) && spec.name == "scale")
        field->setPlaceholderText("1/255");
    refreshers_.emplace_back([this, field, &spec, usual = field->placeholderText()] {
        field->setPlaceholderText(differ(spec) ? "various" : usual);
    });
    addRow(toQt(spec.label), field, spec.name, spec.help);
    addResultRow(spec.name, read);
}

void NodeForm::addChoice(const AttributeSpec& spec) {
    auto* box = new NoWheelComboBox;
    box->setFocusPolicy(Qt::StrongFocus);
    box->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    for (const auto& [value, label] : spec.choices)
        box->addItem(toQt(label));
    connect(box, &QComboBox::activated, this, [this, &spec](int index) {
        if (differ(spec) || spec.choices[index].first != effectiveAttribute(document_, id_, spec))
            attempt([&] { changeAttribute(document_, ids_, spec, spec.choices[index].first); });
    });
    refreshers_.emplace_back([this, box, &spec] {
        const std::optional<Attribute> value = effectiveAttribute(document_, id_, spec);
        const auto chosen =
            std::ranges::find_if(spec.choices, [&](const auto& choice) { return choice.first == value; });
        box->setPlaceholderText(differ(spec) ? "various" : "");
        box->setCurrentIndex(differ(spec) ? -1 : static_cast<int>(chosen - spec.choices.begin()));
    });
    addRow(toQt(spec.label), box, spec.name, spec.help);
}

/// Adds a list of preprocessing presets, which fill in the fields below it.
void NodeForm::addPreprocessing() {
    auto* box = new NoWheelComboBox;
    box->setFocusPolicy(Qt::StrongFocus);
    box->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    for (const Preprocessing& usual : usualPreprocessings()) {
        box->addItem(toQt(usual.name));
        box->setItemData(box->count() - 1, plainToolTip(toQt(usual.help)), Qt::ToolTipRole);
    }
    connect(box, &QComboBox::activated, this, [this](int index) {
        attempt([&] {
            document_.edit("set preprocessing", [&](Model& model) {
                model.graph.update(
                    id_, [&](Node& input) { setPreprocessing(input, usualPreprocessings()[index]); });
            });
        });
    });
    refreshers_.emplace_back([this, box] {
        const Node& input = document_.graph().node(id_);
        const Preprocessing* usual = preprocessingOf(input);
        box->setPlaceholderText(normalisesPixels(input) ? "as below" : "not stated");
        box->setCurrentIndex(usual ? static_cast<int>(usual - usualPreprocessings().data()) : -1);
    });
    addRow("Pixels", box, "preprocess", "How pixels become the model's numbers: one of the usual ways.");
}

void NodeForm::addExpertSetting(ExpertSetting setting) {
    static constexpr std::array<std::array<const char*, 3>, 5> rows{{
        {"Experts", "experts", "How many there are. The router starts afresh when this changes."},
        {"Top k", "k", "How many experts each row goes to."},
        {"Hidden", "hidden", "The size inside each expert."},
        {"Units", "units", "The size of each expert's result."},
        {"Balance", "balance", "The weight of the loss that keeps their loads even."},
    }};
    const auto [label, name, help] = rows.at(static_cast<std::size_t>(setting));
    QLineEdit* field = makeTextField(
        [this, setting] { return expertSettingOf(document_.graph(), id_, setting).value_or(""); },
        [this, setting, title = QString("set ") + name](const std::string& text) {
            document_.edit(title, [&](Model& model) { setExpertSetting(model, id_, setting, text); });
        });
    addRow(label, field, name, help);
}

void NodeForm::addFlag(const AttributeSpec& spec) {
    auto* box = new QCheckBox;
    connect(box, &QCheckBox::clicked, this, [this, &spec](bool on) {
        attempt([&] { changeAttribute(document_, ids_, spec, std::int64_t{on ? 1 : 0}); });
    });
    refreshers_.emplace_back([this, box, &spec] {
        box->setText(differ(spec) ? "various" : "");
        box->setChecked(!differ(spec) &&
                        effectiveAttribute(document_, id_, spec) != Attribute(std::int64_t{0}));
    });
    addRow(toQt(spec.label), box, spec.name, spec.help);
}

void NodeForm::addLiteral(int port) {
    const InputPort& input = document_.operatorOf(id_)->inputs[port];
    const InputRef inputRef{id_, port};
    const std::string name = document_.operatorOf(id_)->inputName(port);
    const auto read = [this, inputRef] { return literalAt(document_, inputRef); };
    QLineEdit* field = makeExpressionField(
        name, read, [this, inputRef](const std::string& text, const SettingValues& added) {
            typeLiteral(document_, inputRef, text, added);
        });
    const bool isOperand = input.kind != PortKind::Setting;
    field->setPlaceholderText(isOperand ? "value, or wire" : "none");
    addRow(capitalised(input.name), field, input.name,
           isOperand ? R"(A value such as 0.9, [1, 2] or "text". Clear it to get the port back.)"
                     : "A number or a list, such as [1, -1].");
    addResultRow(name, read);
}

} // namespace ty::ui
