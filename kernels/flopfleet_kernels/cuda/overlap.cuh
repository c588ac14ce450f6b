// From sm_90 on, a kernel can start while the one before it in the stream still runs (programmatic
// dependent launch). Only its set-up overlaps: it must wait before it touches global memory.

__device__ inline void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Without this, the next kernel starts when the last block of this one has left.
__device__ inline void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}
