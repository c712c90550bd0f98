/* Talks to the SA as its standard input says, with one line of output for each line of input.
 *
 *   ask HEX      Sends that MAD. Prints the whole response in hex, or "timeout".
 *   report       Waits for a Report, acknowledges it, and prints it in hex.
 *   serve        Registers for every SA method, as a program that is no SM may. Prints "ok".
 */
#include <infiniband/umad.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SA_CLASS = 3, SA_VERSION = 2, REPORT = 6, MAD_SIZE = 256, MAX_REQUEST = 4096 };

static void fail(const char* what) {
  fprintf(stderr, "sa_client: %s failed\n", what);
  exit(1);
}

static int open_agent(long methods, int* agent) {
  long mask[2] = {methods, 0};
  int port = umad_open_port(NULL, 0);
  if (port < 0) fail("open");
  *agent = umad_register(port, SA_CLASS, SA_VERSION, 1, methods ? mask : NULL);
  if (*agent < 0) fail("register");
  return port;
}

static void* receive(int port, int* length) {
  *length = MAD_SIZE;
  while (1) {
    int room = *length;
    void* umad = calloc(1, umad_size() + room);
    if (umad_recv(port, umad, length, 60000) >= 0) return umad;
    free(umad);
    if (*length <= room) fail("receive");
  }
}

static void print_hex(void* umad, int length) {
  const unsigned char* mad = umad_get_mad(umad);
  for (int at = 0; at < length; ++at) printf("%02x", mad[at]);
  puts("");
}

static int read_sm_lid(void) {
  umad_port_t own;
  if (umad_get_port(NULL, 0, &own) < 0) fail("reading the port");
  int lid = (int)own.sm_lid;
  umad_release_port(&own);
  return lid;
}

static void ask(int port, int agent, int sm_lid, const char* hex) {
  void* umad = calloc(1, umad_size() + MAX_REQUEST);
  unsigned char* mad = umad_get_mad(umad);
  int length = 0;
  // NOLINTNEXTLINE(*-to-number-conversion): two digits cannot overflow.
  while (length < MAX_REQUEST && sscanf(hex + 2 * length, "%2hhx", &mad[length]) == 1) ++length;
  umad_set_addr(umad, sm_lid, 1, 0, (int)0x80010000);
  if (umad_send(port, agent, umad, length, 2000, 0) < 0) fail("send");
  free(umad);

  umad = receive(port, &length);
  if (umad_status(umad) != 0) {
    puts("timeout");
  } else {
    print_hex(umad, length);
  }
  free(umad);
}

static void take_report(int port, int agent) {
  int length = 0;
  void* umad = receive(port, &length);
  print_hex(umad, length);
  ((unsigned char*)umad_get_mad(umad))[3] |= 0x80;
  if (umad_send(port, agent, umad, length, 0, 0) < 0) fail("acknowledging");
  free(umad);
}

int main(void) {
  static char line[2 * MAX_REQUEST + 16];
  int sm_lid = read_sm_lid();
  int asker = 0;
  int listener = 0;
  int server = 0;
  int asking_port = open_agent(0, &asker);
  int listening_port = open_agent(1L << REPORT, &listener);
  while (fgets(line, sizeof line, stdin)) {
    if (strncmp(line, "ask ", 4) == 0) {
      ask(asking_port, asker, sm_lid, line + 4);
    } else if (strcmp(line, "report\n") == 0) {
      take_report(listening_port, listener);
    } else if (strcmp(line, "serve\n") == 0) {
      open_agent(~(1L << REPORT), &server);
      puts("ok");
    } else {
      fail("understanding the input");
    }
    fflush(stdout);
  }
  return 0;
}
