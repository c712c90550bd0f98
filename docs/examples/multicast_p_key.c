/* Creating a multicast group whose record has no P_Key. */
#include "example.h"

int main(void) {
  const struct agent client = open_agent(UMAD_CLASS_SUBN_ADM, 1, kNoMethod);
  /* Wrong: this P_Key is part of the record, and has nothing to do with the umad's pkey_index. */
  printf("P_Key 0x0000: status 0x%04x\n", ask(client, new_membership(UMAD_METHOD_SET, 0)));
  printf("P_Key 0xffff: status 0x%04x\n", ask(client, new_membership(UMAD_METHOD_SET, 0xffff)));
  ask(client, new_membership(UMAD_SA_METHOD_DELETE, 0xffff));
  return 0;
}
