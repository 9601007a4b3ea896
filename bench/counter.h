/* Reads the processor's clock, as the recorder does. */
#ifdef __aarch64__
#define READ_COUNTER() __asm__ volatile("mrs x9, cntvct_el0" ::: "x9")
#else
#define READ_COUNTER() __builtin_ia32_rdtsc()
#endif
