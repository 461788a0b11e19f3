#include "cuda/shared_library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>
#include <unistd.h>

#include "base/text.hpp"
#include "run/case.hpp"

namespace cudaprobe {

SharedLibrary::SharedLibrary(const std::vector<std::string>& names, const std::vector<std::filesystem::path>& folders,
                             std::string advice)
    : name_(join(names, " or ")), advice_(std::move(advice)) {
  for (const std::string& name : names) {
    handle_ = ::dlopen(name.c_str(), RTLD_LAZY);
    if (handle_ == nullptr && load_error_.empty()) load_error_ = ::dlerror();
    for (const auto& folder : folders) {
      if (handle_ != nullptr || ::access((folder / name).c_str(), F_OK) != 0) continue;
      handle_ = ::dlopen((folder / name).c_str(), RTLD_LAZY);
      // Why a file that is there did not load says more than that another is missing.
      if (handle_ == nullptr) load_error_ = ::dlerror();
    }
    if (handle_ != nullptr) {
      name_ = name;
      return;
    }
  }
}

std::optional<std::string> SharedLibrary::path() const {
  link_map* entry = nullptr;
  if (handle_ == nullptr || ::dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&entry)) != 0) return std::nullopt;
  return entry->l_name;
}

void* SharedLibrary::address_of(const char* symbol, bool required) const {
  void* const address = handle_ == nullptr ? nullptr : ::dlsym(handle_, symbol);
  if (address != nullptr || !required) return address;
  const std::string cause = handle_ == nullptr ? fmt::format("{} is not available ({})", name_, load_error_)
                                               : fmt::format("{} is too old: it has no {}", name_, symbol);
  throw Refusal(Status::skipped, advice_.empty() ? cause : cause + "; " + advice_);
}

}  // namespace cudaprobe
