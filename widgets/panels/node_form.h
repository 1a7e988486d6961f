#pragma once

#include "widgets/model/document.h"

#include <QWidget>

class QFormLayout;
class QLabel;
class QLineEdit;

namespace ty::ui {

/// A field for each setting of one node, made from its operator's definition.
class NodeForm : public QWidget {
public:
    NodeForm(Document& document, NodeId id);

    /// Whether its fields are still the ones that this node needs.
    bool suits(NodeId id) const;
    void refresh();

private:
    void addHeading();
    void addAttribute(const AttributeSpec& spec);
    void addChoice(const AttributeSpec& spec);
    void addFlag(const AttributeSpec& spec);
    void addLiteral(int port);
    void addButton(const QString& text, const std::function<void()>& edit);
    void addRow(const QString& label, QWidget* field, const std::string& name, const std::string& help);
    QLineEdit* makeTextField(const std::function<std::string()>& read,
                             const std::function<void(const std::string&)>& write);

    /// Shows a refusal under the fields.
    void attempt(const std::function<void()>& edit);
    std::vector<int> literalPorts() const;

    Document& document_;
    NodeId id_;
    std::vector<int> literalPorts_;
    QFormLayout* form_;
    QLabel* refusal_;
    std::vector<std::function<void()>> refreshers_;
};

} // namespace ty::ui
