#include "wire/column.hpp"

#include <cstring>

namespace sealbus::wire {
namespace {

template <typename Fill>
Offset<fb::Column> pack_with(Builder& builder, std::span<const std::uint32_t> ends, Fill fill) {
  std::uint8_t* target = nullptr;
  builder.ForceVectorAlignment(ends.back(), 1, 8);
  const auto data = builder.CreateUninitializedVector(ends.back(), &target);
  fill(target);
  return fb::CreateColumn(builder, data, builder.CreateVector(ends.data(), ends.size()));
}

}  // namespace

bool Column::is_well_formed() const {
  for (std::size_t index = 0; index < size(); ++index) {
    if (ends_[index] < start(index)) return false;
  }
  return !ends_.empty() && ends_.back() == data_.size();
}

Offset<fb::Column> Column::pack(Builder& builder) const {
  return pack_with(builder, ends_, [&](std::uint8_t* target) { std::memcpy(target, data_.data(), bytes()); });
}

Offset<fb::Column> Column::pack(Builder& builder, std::span<const Leaf> leaves) const {
  if (leaves.size() == size()) return pack(builder);
  std::vector<std::uint32_t> ends;
  ends.reserve(leaves.size());
  for (const Leaf leaf : leaves)
    ends.push_back(aligned(ends.empty() ? 0 : ends.back()) + (*this)[leaf].size());
  return pack_with(builder, ends, [&](std::uint8_t* target) {
    std::size_t end = 0;
    for (const Leaf leaf : leaves) {
      const auto item = (*this)[leaf];
      std::memset(target + end, 0, aligned(end) - end);
      std::memcpy(target + aligned(end), item.data(), item.size());
      end = aligned(end) + item.size();
    }
  });
}

std::string_view ColumnBuilder::add(std::string_view first, std::string_view second) {
  const auto start = Column::aligned(data_.size());
  data_.resize(start);
  data_.append(first).append(second);
  ends_.push_back(data_.size());
  return std::string_view(data_).substr(start);
}

}  // namespace sealbus::wire
