/* rediscover COUNT: opens a port, discovers the fabric and closes the port, again and again, as an
 * exporter does. It prints the number of nodes, and the seconds of its own CPU time for one round.
 * libibnetdisc is loaded at run time, so that LD_LIBRARY_PATH chooses its version. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

typedef void (*visit_node)(void* node, void* context);

static void count_node(void* node, void* count) {
  (void)node;
  ++*(int*)count;
}

int main(int count, char** words) {
  const int rounds = count == 2 ? (int)strtol(words[1], NULL, 10) : 0;
  void* library = dlopen("libibnetdisc.so.5", RTLD_NOW);
  if (rounds < 1 || library == NULL) {
    fprintf(stderr, "%s\n", library == NULL ? dlerror() : "usage: rediscover COUNT");
    return 2;
  }
  void* (*discover)(char* adapter, int port, void* from, void* settings);
  void (*visit_nodes)(void* fabric, visit_node visit, void* context);
  void (*destroy)(void* fabric);
  *(void**)&discover = dlsym(library, "ibnd_discover_fabric");
  *(void**)&visit_nodes = dlsym(library, "ibnd_iter_nodes");
  *(void**)&destroy = dlsym(library, "ibnd_destroy_fabric");

  /* A struct ibnd_config of zeros asks for the defaults. */
  long settings[16] = {0};
  int nodes = 0;
  const clock_t start = clock();
  for (int round = 0; round < rounds; ++round) {
    void* fabric = discover(NULL, 0, NULL, settings);
    if (fabric == NULL) return 1;
    visit_nodes(fabric, count_node, &nodes);
    destroy(fabric);
  }
  printf("%g %g\n", (double)nodes / rounds, (double)(clock() - start) / CLOCKS_PER_SEC / rounds);
  return 0;
}
