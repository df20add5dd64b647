// Saves the state of a replay for a checkpoint, and loads it again. A class lists its members once,
// for both:
//
//   void Serialize(auto& archive) { archive(count_, items_); }
//
// Each list is part of the trace format, since a thinned trace has its figures nowhere else. A new
// member goes at the end, and keeps its default when an older checkpoint is loaded.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <bit>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <typeindex>
#include <vector>

#include "base/error.h"
#include "trace/fields.h"

namespace vramtrace {

template <typename T, template <typename...> typename Template>
inline constexpr bool kIsInstance = false;
template <template <typename...> typename Template, typename... Arguments>
inline constexpr bool kIsInstance<Template<Arguments...>, Template> = true;

template <typename T>
concept Tuple = kIsInstance<T, std::pair> || kIsInstance<T, std::tuple>;

template <typename T>
concept Container = requires(T& items) { items.begin(); };

// Gives an archive the members of a class, or the fields of one of the trace's records.
template <typename Archive, typename T>
void VisitMembers(Archive& archive, T& object) {
  if constexpr (requires { object.Serialize(archive); }) {
    object.Serialize(archive);
  } else {
    std::apply(archive, Fields(object));
  }
}

class Saver {
 public:
  static constexpr bool is_loading() { return false; }

  template <typename... T>
  void operator()(const T&... values) {
    (Save(values), ...);
  }

  // Pointers that come later may lead to these items.
  template <typename T>
  void AllowPointersTo(const std::deque<T>& items) {
    for (const T& item : items) ids_.emplace(&item, ids_.size() + 1);
  }

  const std::string& bytes() const { return bytes_; }

 private:
  template <typename T>
  void Save(const T& value) {
    if constexpr (Number<T>) {
      Put(bytes_, value);
    } else if constexpr (std::same_as<T, double>) {
      Put(bytes_, std::bit_cast<uint64_t>(value));
    } else if constexpr (std::same_as<T, std::string>) {
      PutSized(bytes_, value);
    } else if constexpr (std::is_pointer_v<T>) {
      Save(value != nullptr ? ids_.at(value) : 0);
    } else if constexpr (kIsInstance<T, std::shared_ptr>) {
      const bool is_new = value != nullptr && ids_.emplace(value.get(), ids_.size() + 1).second;
      Save(value.get());
      if (is_new) Save(*value);
    } else if constexpr (kIsInstance<T, std::optional>) {
      Save(value.has_value());
      if (value) Save(*value);
    } else if constexpr (Tuple<T>) {
      std::apply(*this, value);
    } else if constexpr (Container<T>) {
      Save(value.size());
      for (const auto& item : value) Save(item);
    } else {
      const size_t start = bytes_.size();
      bytes_ += '\0';
      VisitMembers(*this, const_cast<T&>(value));
      FillInSize(start);
    }
  }

  // Nearly every size fits the one byte that was left for it.
  void FillInSize(size_t at) {
    const size_t size = bytes_.size() - at - 1;
    if (size < 0x80) {
      bytes_[at] = static_cast<char>(size);
      return;
    }
    std::string number;
    PutVarint(number, size);
    bytes_.replace(at, 1, number);
  }

  std::string bytes_;
  absl::flat_hash_map<const void*, uint64_t> ids_;
};

// Throws an Error if the bytes do not fit the members. It does not check that the values make sense
// together: the checkpoint's checksum vouches for that.
class Loader {
 public:
  explicit Loader(std::string_view bytes) : parser_(bytes) {}

  static constexpr bool is_loading() { return true; }

  template <typename... T>
  void operator()(T&... values) {
    ((parser_.empty() ? void() : Load(values)), ...);
  }

  template <typename T>
  void AllowPointersTo(std::deque<T>& items) {
    for (T& item : items) targets_.push_back({typeid(T), {std::shared_ptr<T>(), &item}});
  }

 private:
  struct Target {
    std::type_index type;
    std::shared_ptr<void> object;  // It owns nothing if the object lies in a container.
  };

  static void Require(bool holds) {
    if (!holds) throw Error("a checkpoint is malformed");
  }

  template <Number T>
  T Next() {
    auto number = static_cast<T>(0);
    Require(parser_.Get(number));
    return number;
  }

  std::string_view NextSized() {
    std::string_view bytes;
    Require(parser_.GetSized(bytes));
    return bytes;
  }

  template <typename T>
  std::shared_ptr<T> TargetOf(uint64_t id) const {
    if (id == 0) return nullptr;
    Require(id <= targets_.size() && targets_[id - 1].type == typeid(T));
    return std::static_pointer_cast<T>(targets_[id - 1].object);
  }

  template <typename T>
  void Load(T& value) {
    if constexpr (Number<T>) {
      value = Next<T>();
    } else if constexpr (std::same_as<T, double>) {
      value = std::bit_cast<double>(Next<uint64_t>());
    } else if constexpr (std::same_as<T, std::string>) {
      value = NextSized();
    } else if constexpr (std::is_pointer_v<T>) {
      value = TargetOf<std::remove_pointer_t<T>>(Next<uint64_t>()).get();
    } else if constexpr (kIsInstance<T, std::shared_ptr>) {
      using Object = typename T::element_type;
      const auto id = Next<uint64_t>();
      const bool is_new = id == targets_.size() + 1;
      if (is_new) targets_.push_back({typeid(Object), std::make_shared<Object>()});
      value = TargetOf<Object>(id);
      if (is_new) Load(*value);
    } else if constexpr (kIsInstance<T, std::optional>) {
      value.reset();
      if (Next<bool>()) Load(value.emplace());
    } else if constexpr (Tuple<T>) {
      std::apply([this](auto&... part) { (this->Load(part), ...); }, value);
    } else if constexpr (Container<T>) {
      const auto count = Next<size_t>();
      Require(count <= parser_.size());
      LoadItems(value, count);
    } else {
      const std::string_view body = NextSized();
      const Parser rest = std::exchange(parser_, Parser(body));
      VisitMembers(*this, value);
      parser_ = rest;
    }
  }

  template <typename T>
  void LoadItems(T& items, size_t count) {
    if constexpr (requires { items.clear(); }) items.clear();
    if constexpr (requires { items.reserve(count); }) items.reserve(count);
    for (size_t i = 0; i < count; ++i) {
      if constexpr (requires { typename T::mapped_type; }) {
        typename T::key_type key{};
        Load(key);
        Load(items[std::move(key)]);
      } else if constexpr (requires { typename T::key_type; }) {
        typename T::key_type key{};
        Load(key);
        items.insert(std::move(key));
      } else if constexpr (requires { items.emplace_back(); }) {
        Load(items.emplace_back());
      } else {
        Require(i < items.size());
        Load(items[i]);
      }
    }
  }

  Parser parser_;
  std::vector<Target> targets_;
};

}  // namespace vramtrace
