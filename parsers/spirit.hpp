#pragma once

#include <boost/spirit/home/x3.hpp>
#include <string_view>

namespace oneq::spirit {

namespace x3 = boost::spirit::x3;

template <class Parser>
bool parse_whole(std::string_view text, const Parser& parser) {
  const char* next = text.data();
  return x3::parse(next, text.data() + text.size(), parser >> x3::eoi);
}

/// A semantic action that stores the attribute.
template <class T>
auto into(T& target) {
  return [&target](auto& context) { target = x3::_attr(context); };
}

/// A semantic action that passes on the text which `x3::raw` matched.
template <class Use>
auto with_text(Use use) {
  return [use](auto& context) { use(std::string(x3::_attr(context).begin(), x3::_attr(context).end())); };
}

}  // namespace oneq::spirit
