#pragma once

#include "model/names.hpp"

namespace oneq {

/// Text as it must be written inside an element or an attribute.
inline std::string xml_text(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    const std::size_t special = std::string_view("&<>\"'").find(letter);
    if (special != std::string_view::npos) {
      escaped += std::array{"&amp;", "&lt;", "&gt;", "&quot;", "&apos;"}.at(special);
    } else {
      // XML has no way to write the other control characters.
      escaped += static_cast<unsigned char>(letter) < ' ' && letter != '\n' && letter != '\t' ? '?' : letter;
    }
  }
  return as_utf8(std::move(escaped));
}

inline std::string xml_element(std::string_view name, std::string_view text) {
  std::string element = "<";
  return element.append(name).append(">").append(xml_text(text)).append("</").append(name).append(">");
}

}  // namespace oneq
