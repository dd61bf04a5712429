// mimalloc's own operator new aborts without a word when memory runs out. These throw, as the
// standard's do, so that a request that does not fit is refused and the process lives.
#ifdef ONCEGUARD_WITH_MIMALLOC

#include <mimalloc.h>

#include <new>

void* operator new(std::size_t size) {
  void* const memory = mi_malloc(size);
  if (memory == nullptr) throw std::bad_alloc{};
  return memory;
}

void* operator new[](std::size_t size) {
  return operator new(size);
}

#endif
