#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/names.hpp"

namespace sealbus::core {

/// Finds the values whose patterns match a topic, in time that does not depend on how many others there are.
template <typename Value>
class PatternIndex {
 public:
  void add(std::string_view pattern, Value value) {
    if (pattern.empty()) return values_.push_back(value);
    auto& child = children_[std::string(take_word(pattern))];
    if (!child) child = std::make_unique<PatternIndex>();
    child->add(pattern, value);
  }

  void remove(std::string_view pattern, Value value) {
    if (pattern.empty()) {
      std::erase(values_, value);
      return;
    }
    const auto child = children_.find(take_word(pattern));
    child->second->remove(pattern, value);
    if (child->second->values_.empty() && child->second->children_.empty()) children_.erase(child);
  }

  void match(std::string_view topic, std::vector<Value>& found) const {
    if (topic.empty()) {
      found.insert(found.end(), values_.begin(), values_.end());
      return;
    }
    const auto word = take_word(topic);
    descend(word, topic, found);
    descend("*", topic, found);
    descend(">", {}, found);
  }

 private:
  void descend(std::string_view word, std::string_view rest, std::vector<Value>& found) const {
    if (const auto child = children_.find(word); child != children_.end()) child->second->match(rest, found);
  }

  std::vector<Value> values_;
  std::map<std::string, std::unique_ptr<PatternIndex>, std::less<>> children_;
};

}  // namespace sealbus::core
