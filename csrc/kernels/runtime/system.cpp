#include "kernels/runtime/system.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef ACT_HAS_SVE
#include <sys/auxv.h>
#include <sys/prctl.h>
#endif

namespace act {

#ifdef ACT_HAS_SVE
int sve_bytes() { return (getauxval(AT_HWCAP) & HWCAP_SVE) != 0 ? prctl(PR_SVE_GET_VL) & PR_SVE_VL_LEN_MASK : 0; }
bool system_has_sve2() { return (getauxval(AT_HWCAP2) & HWCAP2_SVE2) != 0; }
#else
int sve_bytes() { return 0; }
bool system_has_sve2() { return false; }
#endif

#ifdef __GLIBC__
bool malloc_is_glibcs() {
  static const bool holds = [] {
    Dl_info with_malloc{};
    Dl_info glibc{};
    return dladdr(dlsym(RTLD_DEFAULT, "posix_memalign"), &with_malloc) != 0 &&
           dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &glibc) != 0 && with_malloc.dli_fbase == glibc.dli_fbase;
  }();
  return holds;
}

void advise_huge_pages(void* data, std::size_t bytes) { madvise(data, bytes, MADV_HUGEPAGE); }
#else
bool malloc_is_glibcs() { return false; }
void advise_huge_pages(void* /*data*/, std::size_t /*bytes*/) {}
#endif

}  // namespace act
