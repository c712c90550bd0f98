/* A 356-byte SA reply, read into 256 bytes. The program answers its own request. */
#include "example.h"

int main(void) {
  const struct agent server = open_agent(UMAD_CLASS_SUBN_ADM, 1, UMAD_SA_METHOD_GET_TABLE);
  const struct agent client = open_agent(UMAD_CLASS_SUBN_ADM, 1, kNoMethod);
  void* request =
      new_sa_request(own_port().base_lid, UMAD_SA_METHOD_GET_TABLE, UMAD_SA_ATTR_NODE_REC);
  must(umad_send(client.port, client.id, request, kMadSize, kPatienceMs, 0), "umad_send");
  answer_with_table(server, 1, 300);

  /* Wrong: the message stays at the head of the queue, so trying again changes nothing. */
  int length = 0;
  void* small = new_umad(kMadSize);
  for (int attempt = 1; attempt <= 3; attempt++) {
    length = kMadSize;
    const int result = umad_recv(client.port, small, &length, kPatienceMs);
    printf("256 bytes offered: %s, length %d\n", result < 0 ? strerror(-result) : "read", length);
  }

  /* Right: the failed call has said how much room the message needs. */
  const int offered = length;
  void* large = new_umad(offered);
  must(umad_recv(client.port, large, &length, 0), "umad_recv");
  const unsigned char* bytes = umad_get_mad(large);
  int intact = 0;
  for (int index = kSaHeaderSize; index < length; index++) intact += bytes[index] == index % 251;
  printf("%d bytes offered: read, length %d, %d data bytes intact\n", offered, length, intact);
  return 0;
}
