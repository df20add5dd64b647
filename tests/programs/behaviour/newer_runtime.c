/* A libstdc++ with a function that the system's lacks, as conda's has, and a library that needs it.
 */
int OnlyInNewerRelease(void);

#ifdef RUNTIME
int OnlyInNewerRelease(void) { return 99; }
#else
int Release(void) { return OnlyInNewerRelease(); }
#endif
