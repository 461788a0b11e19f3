#include "inject/loaded_code.hpp"

#include <algorithm>

namespace cudaprobe {
namespace {

thread_local LoadedImage* just_loaded = nullptr;

}  // namespace

void LoadedCode::keep_if(std::string_view cubin, const std::function<bool(const CubinKernel&)>& is_wanted) {
  auto image = std::make_shared<LoadedImage>();
  try {
    image->cubin = read_cubin(cubin, "the module");
  } catch (const Error&) {
    // code_of says so, if a kernel of it is wanted.
    return;
  }
  if (std::ranges::none_of(image->cubin.kernels, is_wanted)) return;
  image->bytes = cubin;
  just_loaded = image.get();
  const std::scoped_lock lock(mutex_);
  images_.push_back(std::move(image));
}

void LoadedCode::begin_loading() { just_loaded = nullptr; }

void LoadedCode::end_loading(CUmodule module) {
  if (just_loaded == nullptr) return;
  const std::scoped_lock lock(mutex_);
  // The handle of a module that was unloaded may come again.
  std::erase_if(images_, [&](const auto& image) { return image->module == module && image.get() != just_loaded; });
  std::exchange(just_loaded, nullptr)->module = module;
}

LaunchedCode LoadedCode::code_of(const InterceptedLaunch& launch) {
  LaunchedCode code{};
  begin_loading();
  code.function = function_of(launch);
  CHECKED_DRIVER(cuFuncGetModule, &code.module, code.function);
  int registers = 0;
  CHECKED_DRIVER(cuFuncGetAttribute, &registers, CU_FUNC_ATTRIBUTE_NUM_REGS, code.function);
  end_loading(code.module);

  const std::scoped_lock lock(mutex_);
  bool is_ambiguous = false;
  for (const auto& image : images_) {
    const auto kernel = std::ranges::find(image->cubin.kernels, launch.symbol, &CubinKernel::symbol);
    if (kernel == image->cubin.kernels.end()) continue;
    if (image->module == code.module) return {code.function, code.module, image, *kernel};
    if (kernel->resources.registers != registers) continue;
    is_ambiguous = is_ambiguous || (code.image && code.kernel.code_hash != kernel->code_hash);
    code.image = image;
    code.kernel = *kernel;
  }
  if (!code.image) throw CaptureRefusal("the driver did not show its code");
  if (is_ambiguous) throw CaptureRefusal("several modules have a kernel of this name, and which one ran is not known");
  return code;
}

}  // namespace cudaprobe
