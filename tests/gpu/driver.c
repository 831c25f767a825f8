// A stand-in for the CUDA driver. Its memory is the host's, and every kernel is e10_saxpy. A build whose PTX comes
// from NVIDIA's compiler takes twice as long, and `wrong` is added to the first of its results.
#include <stdlib.h>
#include <string.h>

float wrong;
int live;
static float now;

int cuInit(unsigned flags) { return flags; }
int cuGetErrorName(int status, const char **name) { *name = "CUDA_ERROR_INVALID_VALUE"; return 0; }
int cuDeviceGet(int *device, int ordinal) { *device = 7; return 0; }
int cuDeviceGetName(char *name, int length, int device) { strncpy(name, "a stand-in", length); return device != 7; }
int cuDeviceGetAttribute(int *value, int which, int device) { *value = which == 75 ? 8 : 6; return 0; }
int cuDevicePrimaryCtxRetain(void **context, int device) { *context = &now; return 0; }
int cuCtxSetCurrent(void *context) { return context != &now; }
int cuEventCreate(float **event, unsigned flags) { *event = malloc(sizeof(float)); return 0; }
int cuEventRecord(float *event, void *stream) { *event = now; return 0; }
int cuEventSynchronize(float *event) { return 0; }
int cuEventElapsedTime(float *elapsed, float *start, float *end) { *elapsed = *end - *start; return 0; }
int cuMemAlloc_v2(void **address, size_t size) { live++; return !size || !(*address = malloc(size)); }
int cuMemFree_v2(void *address) { live--; free(address); return 0; }
int cuMemcpyHtoD_v2(void *to, const void *from, size_t size) { memcpy(to, from, size); return 0; }
int cuMemcpyDtoH_v2(void *to, const void *from, size_t size) { memcpy(to, from, size); return 0; }
int cuModuleLoadData(char **module, const char *ptx) { live++; *module = strdup(ptx); return !strstr(ptx, "sm_86"); }
int cuModuleUnload(char *module) { live--; free(module); return 0; }
int cuModuleGetFunction(char **function, char *module, const char *name) { *function = module; return *name != 'k'; }

int cuLaunchKernel(char *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared, void *stream, void **parameters, void **extra) {
  float *a = *(float **)parameters[0], *x = *(float **)parameters[1], *y = *(float **)parameters[2];
  int is_nvidias = strstr(function, "NVIDIA NVVM") != 0;
  for (int i = 0; i < *(int *)parameters[3]; i++) y[i] += *a * x[i];
  y[0] += is_nvidias * wrong;
  now += 1 + is_nvidias;
  return grid_y * grid_z * block_y * block_z != 1 || shared || stream || extra;
}
