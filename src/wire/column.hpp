#pragma once

#include "wire/flat.hpp"
#include "wire/merkle.hpp"

namespace sealbus::wire {

/// Byte strings laid end to end, so that their sizes cannot add up to more than the frame.
class Column {
 public:
  Column(std::string_view data, std::span<const std::uint32_t> ends) : data_(data), ends_(ends) {}
  explicit Column(const fb::Column& table)
      : Column({reinterpret_cast<const char*>(table.data()->data()), table.data()->size()},
               view(table.ends())) {}

  [[nodiscard]] bool is_well_formed() const;
  [[nodiscard]] std::size_t size() const { return ends_.size(); }
  [[nodiscard]] std::size_t bytes() const { return data_.size(); }
  std::string_view operator[](std::size_t index) const {
    return {data_.data() + start(index), ends_[index] - start(index)};
  }

  Offset<fb::Column> pack(Builder& builder) const;
  Offset<fb::Column> pack(Builder& builder, std::span<const Leaf> leaves) const;

  static std::size_t aligned(std::size_t offset) { return (offset + 7) & ~std::size_t{7}; }

 private:
  [[nodiscard]] std::size_t start(std::size_t index) const {
    return index == 0 ? 0 : aligned(ends_[index - 1]);
  }

  std::string_view data_;
  std::span<const std::uint32_t> ends_;
};

class ColumnBuilder {
 public:
  /// Adds one item, made of both parts, and returns it.
  std::string_view add(std::string_view first, std::string_view second = {});
  void reserve(std::size_t bytes) { data_.reserve(bytes); }
  [[nodiscard]] Column column() const { return {data_, ends_}; }

 private:
  std::string data_;
  std::vector<std::uint32_t> ends_;
};

}  // namespace sealbus::wire
