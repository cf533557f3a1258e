// For the few files that use Asio directly.
#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>

#include "daemon/io/loop.hpp"

namespace oneq {

struct Loop::Engine {
  boost::asio::io_context context{1};
  std::optional<boost::asio::signal_set> signals;
};

}  // namespace oneq
