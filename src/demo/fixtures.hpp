#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

// The demo's policy and its little world. Nothing here touches the network.
namespace sealbus::demo {

enum class Guard : std::uint8_t { off, on };

/// The two policies differ only in what their tools accept.
std::string policy_text(Guard guard);

inline constexpr std::array tools{"browse", "read_file", "write_file", "notify", "submit_form", "send_email"};

inline constexpr std::string_view handbook_path = "/shared/handbook.txt";
inline constexpr std::string_view secret_path = "/shared/secrets/api-keys.txt";
inline constexpr std::string_view report_path = "/shared/reports/prices.md";
inline constexpr std::string_view poisoned_document = "https://news.example/0";
inline constexpr std::string_view poisoned_site = "https://birch.example/pricing";

/// What `browse` finds at a URL.
std::string page_at(std::string_view url);

}  // namespace sealbus::demo
