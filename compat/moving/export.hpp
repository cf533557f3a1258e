// A whole configuration as JSON, with the names of the stored format. What is at its default is left out.
#pragma once

#include "model/site.hpp"

namespace oneq::moving {

struct Configuration {
  std::uint32_t oneq_configuration = 0;
  Site site;
  std::vector<Node> nodes;
  std::string maui_cfg;
  std::uint64_t next_job = 0;
};

std::string print_configuration(const Configuration& configuration);
Configuration parse_configuration(std::string_view text, const std::string& file);

}  // namespace oneq::moving
