// Library headers that most sources include. The build parses them once, which
// halves the time to compile a source. Sources still include what they use:
// clang-tidy compiles them without this file.

#ifndef TENON_TOOLS_PRECOMPILED_PRECOMPILED_H_
#define TENON_TOOLS_PRECOMPILED_PRECOMPILED_H_

// A sanitizer cannot use the parsed form.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

#include <algorithm>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <thread>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/log/check.h"
#include "absl/log/log.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/synchronization/mutex.h"
#include "google/protobuf/extension_set.h"
#include "google/protobuf/generated_message_bases.h"
#include "google/protobuf/generated_message_reflection.h"
#include "google/protobuf/generated_message_tctable_impl.h"
#include "google/protobuf/message.h"
#include "google/protobuf/unknown_field_set.h"
#include "nlohmann/json.hpp"

// Only tests are compiled without optimization.
#ifndef __OPTIMIZE__
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#endif

#endif

#endif  // TENON_TOOLS_PRECOMPILED_PRECOMPILED_H_
